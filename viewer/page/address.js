// Keeps the address pointing at what the reader is looking at, and the other way round.

/** @import { Focus } from "./focus.js" */

/** Browsers refuse to rewrite the address as fast as a key repeats. */
const REWRITE_DELAY = 150;

/**
 * Findings and resources count from 1, in the page's order.
 * @param {Focus} focus
 */
function addressOf({ trace, row, finding, resource }) {
  const parts = new URLSearchParams({ call: String(trace.indexOf(row)) });
  if (finding) parts.set("finding", String(trace.report.findings.indexOf(finding) + 1));
  if (resource) parts.set("resource", String(trace.resources.indexOf(resource) + 1));
  return `#${parts}`;
}

/**
 * Goes to what `url` names. What it leaves out, or names wrongly, stays as it is.
 * @param {Focus} focus
 * @param {string} url
 */
function goToAddress(focus, url) {
  const { trace } = focus;
  const parts = new URLSearchParams(new URL(url).hash.slice(1));
  const [call, finding, resource] = ["call", "finding", "resource"].map((name) =>
    Number.parseInt(parts.get(name) ?? "", 10),
  );
  const found = trace.report.findings[finding - 1];
  const isRowGiven = call >= 0;
  focus.go({
    row: isRowGiven ? trace.rowOf(call) : undefined,
    // Choosing a finding again would undo the reader's zoom.
    finding: isRowGiven && found === focus.finding ? undefined : found,
    resource: trace.resources[resource - 1],
  });
}

/** @param {Focus} focus */
export function followAddress(focus) {
  /** The address that the present entry of the history should have. */
  let wanted = "";
  let timer = 0;
  const rewrite = () => {
    clearTimeout(timer);
    if (wanted !== location.hash) history.replaceState(null, "", wanted);
  };
  /** @param {string} url */
  const follow = (url) => {
    goToAddress(focus, url);
    wanted = addressOf(focus);
    rewrite();
  };
  follow(location.href);
  window.onhashchange = ({ newURL }) => follow(newURL);
  focus.on("step", () => {
    wanted = addressOf(focus);
    clearTimeout(timer);
    timer = setTimeout(rewrite, REWRITE_DELAY);
  });
  focus.on("visit", () => {
    rewrite();
    wanted = addressOf(focus);
    if (wanted !== location.hash) history.pushState(null, "", wanted);
  });
}
