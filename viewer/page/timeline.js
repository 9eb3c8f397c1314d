// The timeline's zooming, panning and keys.

/** @import { Focus } from "./focus.js" */
import { byId } from "./dom.js";
import { paintTimeline } from "./lanes.js";
import { oncePerFrame } from "./pen.js";
import { Scale } from "./scale.js";

const ZOOM_STEP = 2;
/** Pixels that the pointer may move while a press still counts as a click. */
const CLICK_SLACK = 4;

/** @param {Focus} focus */
export function showTimeline(focus) {
  const canvas = byId("timeline", HTMLCanvasElement);
  const scale = () => new Scale(focus.start, focus.end, canvas.clientWidth);
  const showAll = () => focus.show(0, focus.trace.rows);
  const redraw = oncePerFrame(() => {
    paintTimeline(canvas, focus);
    const [first, last] = [Math.floor(focus.start), Math.ceil(focus.end) - 1].map((row) =>
      focus.trace.indexOf(row),
    );
    canvas.ariaLabel = `Timeline of calls ${first} to ${last}`;
  });
  focus.on("view", redraw);
  focus.on("call", redraw);

  byId("zoom-in", HTMLElement).onclick = () => focus.zoom(ZOOM_STEP);
  byId("zoom-out", HTMLElement).onclick = () => focus.zoom(1 / ZOOM_STEP);
  byId("zoom-all", HTMLElement).onclick = showAll;

  canvas.onpointerdown = (press) => {
    const { start, span } = focus;
    let hasMoved = false;
    canvas.setPointerCapture(press.pointerId);
    canvas.onpointermove = ({ clientX }) => {
      hasMoved ||= Math.abs(clientX - press.clientX) > CLICK_SLACK;
      if (hasMoved) focus.show(start - (clientX - press.clientX) / scale().rowWidth, span);
    };
    canvas.onpointerup = ({ offsetX }) => {
      if (!hasMoved && offsetX >= scale().gutter) focus.visit({ row: scale().row(offsetX) });
    };
  };
  canvas.onlostpointercapture = () => {
    canvas.onpointermove = canvas.onpointerup = null;
  };

  // A plain turn of the wheel is left to scroll the page. A pinch arrives with the control key.
  canvas.onwheel = (event) => {
    const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) focus.zoom(2 ** (-event.deltaY / 150), scale().row(event.offsetX));
    else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
      focus.show(focus.start + sideways / scale().rowWidth, focus.span);
    } else return;
    event.preventDefault();
  };

  document.addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    /** @param {number} direction */
    const move = (direction) =>
      event.shiftKey
        ? focus.show(focus.start + (direction * focus.span) / 4, focus.span)
        : focus.stepTo(focus.row + direction);
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => move(-1),
      ArrowRight: () => move(1),
      "+": () => focus.zoom(ZOOM_STEP),
      "=": () => focus.zoom(ZOOM_STEP),
      "-": () => focus.zoom(1 / ZOOM_STEP),
      0: showAll,
      "/": () => byId("search", HTMLElement).focus(),
    };
    if (!(event.key in actions)) return;
    event.preventDefault();
    actions[event.key]();
  });
}
