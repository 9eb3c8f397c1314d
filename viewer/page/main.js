import { followAddress } from "./address.js";
import { CallList } from "./calls.js";
import { ContentsPanel } from "./contents.js";
import { byId, element, flag } from "./dom.js";
import { Focus } from "./focus.js";
import { showLayouts } from "./layouts.js";
import { showMemory } from "./memory.js";
import { showDetails, showFindings, showRecording, showTimes } from "./panels.js";
import { showLegend } from "./states.js";
import { showTimeline } from "./timeline.js";
import { loadTrace } from "./trace.js";

/** @param {Focus} focus */
function followTheme(focus) {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} isDark */
  const apply = (isDark) => {
    root.dataset.theme = isDark ? "dark" : "light";
    showLegend();
    focus.show(focus.start, focus.span);
  };
  system.onchange = () => apply(system.matches);
  byId("theme", HTMLElement).onclick = () => apply(root.dataset.theme !== "dark");
  apply(system.matches);
}

/**
 * Goes to the first finding, or else to the first observation.
 * @param {Focus} focus
 */
function goToOpening(focus) {
  const { trace } = focus;
  const [finding] = trace.report.findings;
  const resource = trace.resources.find(({ observations }) => observations.length);
  focus.go(finding ? { finding } : { resource, row: trace.rowOf(resource?.observations[0].call ?? 0) });
}

async function start() {
  const trace = await loadTrace();
  const focus = new Focus(trace);
  showRecording(trace);
  showTimes(trace);
  showFindings(focus);
  showLayouts(focus);
  showTimeline(focus);
  showMemory(focus);
  showDetails(focus);
  new CallList(focus);
  new ContentsPanel(focus);
  followTheme(focus);
  goToOpening(focus);
  followAddress(focus);
  new ResizeObserver(() => focus.show(focus.start, focus.span)).observe(document.body);
  await new Promise(requestAnimationFrame);
}

start()
  .catch((error) => {
    document.body.prepend(element("p", {}, flag(`This report cannot be shown: ${error}`)));
    throw error;
  })
  .finally(() => {
    document.body.ariaBusy = "false";
  });
