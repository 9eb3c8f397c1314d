// Paints the timeline.

/** @import { Focus } from "./focus.js" */
/** @import { Resource } from "./trace.js" */
/** @import { Track } from "./track.js" */
import { clamp, counted } from "./dom.js";
import { Pen } from "./pen.js";
import { Scale } from "./scale.js";
import { paintState, paintUse, stateName, USE } from "./states.js";
import { ROW } from "./trace.js";

const HEIGHT = { callout: 21, ruler: 20, tall: 46, thin: 22, activity: 20 };
const MOST = { tall: 5, named: 20, thin: 150, activity: 8, callouts: 8 };
/** States that last fewer pixels than this are drawn together. */
const FLICKER = 3;
const PIN = new Path2D("M-9 0a9 9 0 1 0 18 0a9 9 0 1 0 -18 0");

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Focus} focus
 */
export function paintTimeline(canvas, focus) {
  const { trace } = focus;
  const steps = focus.finding?.steps.slice(0, MOST.callouts) ?? [];
  const notes = [...new Set(steps.map(({ note }) => note))];
  const { tall, thin } = chooseLanes(focus);
  const threads = busy(trace.threads, focus);
  const streams = busy(trace.streams, focus);
  const hasFrames = trace.frames.rows.length > 0;
  // Heights do not depend on the view, so that the page keeps still while the reader pans.
  const tallHeight = clamp(trace.resources.length, 1, MOST.tall) * HEIGHT.tall;
  const namedHeight =
    trace.resources.length > MOST.named ? 0 : trace.resources.length * HEIGHT.thin + HEIGHT.tall;
  const resourcesHeight =
    trace.resources.length > MOST.tall ? Math.max(tallHeight + 30, namedHeight) : tallHeight;
  const activityLanes = [trace.threads, trace.streams].map(({ length }) => Math.min(length, MOST.activity));
  const top = notes.length * HEIGHT.callout + HEIGHT.ruler;
  const below = (activityLanes[0] + activityLanes[1] + Number(hasFrames)) * HEIGHT.activity;
  const pen = new Pen(canvas, top + resourcesHeight + below + 6);
  const scale = new Scale(focus.start, focus.end, pen.width);

  if (scale.shows(focus.row)) {
    const width = Math.max(3, scale.rowWidth);
    pen.box("chosen", scale.x(focus.row) - width / 2, top, width, pen.height);
  }
  paintRuler(pen, scale, focus, top);
  tall.forEach((resource, at) => {
    paintTallLane(pen, scale, resource, top + at * HEIGHT.tall);
  });
  const thinTop = top + tall.length * HEIGHT.tall;
  paintThinLanes(pen, scale, thin, thinTop, top + resourcesHeight - thinTop, tall.length > 0);
  if (!trace.resources.length)
    pen.text("quiet", "No resource was shared with CUDA.", pen.gutter + 8, top + 22);

  let y = top + resourcesHeight + 2;
  if (hasFrames) {
    pen.text("quiet", "frame ends", 0, y + 8);
    scale.eachGroup(trace.frames, 3, (x) => pen.box("text", x, y + 2, 1, 13));
    y += HEIGHT.activity;
  }
  for (const lane of [...threads, ...streams]) {
    if (threads.includes(lane)) paintGlContext(pen, scale, lane.calls, y);
    paintActivity(pen, scale, lane.name, lane.calls, y);
    y += HEIGHT.activity;
  }
  for (const { row } of trace.report.omissions.filter(({ row }) => scale.shows(row))) {
    pen.box("panel", scale.x(row) - 4, top, 8, pen.height);
    pen.box("quiet/", scale.x(row) - 4, top, 8, pen.height);
  }
  paintCallouts(pen, scale, focus, notes);
}

/**
 * Resources in the finding, in the chosen call or busy in view get tall lanes; the rest share a band.
 * @param {Focus} focus
 */
function chooseLanes({ trace, start, end, row, finding }) {
  if (trace.resources.length <= MOST.tall) return { tall: trace.resources, thin: [] };
  /** @param {Resource} resource */
  const isBusy = ({ states, uses }) => states.has(start, end) || uses.has(start, end);
  const present = trace.resources.filter((resource) => isBusy(resource) || resource.states.at(start));
  const inUse = present.filter(isBusy);
  const named = finding ? [trace.subjectOf(finding), ...trace.touchedAt(trace.rowOf(finding.call))] : [];
  const wanted = new Set([
    ...named,
    ...trace.touchedAt(row),
    ...(inUse.length <= MOST.tall + 1 ? inUse : []),
  ]);
  const tall = present.filter((resource) => wanted.has(resource)).slice(0, MOST.tall);
  return { tall, thin: present.filter((resource) => !tall.includes(resource)) };
}

/**
 * @param {{name: string, calls: Track}[]} lanes
 * @param {Focus} focus
 */
function busy(lanes, { start, end, row }) {
  if (lanes.length <= MOST.activity) return lanes;
  const inView = lanes.filter(({ calls }) => calls.has(start, end));
  const chosen = inView.slice(MOST.activity).filter(({ calls }) => calls.has(row));
  const shown = [...inView.slice(0, MOST.activity - chosen.length), ...chosen];
  const more = inView.length - shown.length;
  return shown.map((lane, at) =>
    more && at === shown.length - 1 ? { ...lane, name: `${lane.name}, of ${inView.length}` } : lane,
  );
}

/**
 * @param {Pen} pen
 * @param {Scale} scale
 * @param {Focus} focus
 * @param {number} bottom
 */
function paintRuler(pen, scale, { trace }, bottom) {
  const least = Math.max(1, 80 / scale.rowWidth);
  const magnitude = 10 ** Math.floor(Math.log10(least));
  const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= least) ?? 10);
  pen.text("quiet", "call", 0, bottom - 10);
  for (let row = Math.max(0, Math.ceil((scale.start - 0.5) / step) * step); scale.shows(row); row += step) {
    pen.box("line", Math.round(scale.x(row)), bottom - 16, 1, pen.height);
    pen.text("quiet", trace.indexOf(row).toLocaleString("en"), scale.x(row) + 4, bottom - 10, Infinity);
  }
}

/**
 * Paints a resource's states, and gives each stretch of one state.
 * @param {Pen} pen
 * @param {Scale} scale
 * @param {Track} states
 * @param {number} y
 * @param {number} height
 */
function paintStates(pen, scale, states, y, height) {
  const stretches = [
    { x: pen.gutter, width: 0, held: [states.values[states.before(scale.start - 0.5) - 1] ?? 0] },
  ];
  /** @type {(x: number, held: number[]) => void} */
  const begin = (x, held) => {
    const last = stretches[stretches.length - 1].held;
    const isSame = held.length === last.length && held.every((state) => last.includes(state));
    if (!isSame) stretches.push({ x, width: 0, held });
  };
  let settled = { x: Infinity, state: 0 };
  scale.eachGroup(states, FLICKER, (x, from, to) => {
    if (x > settled.x + FLICKER) begin(settled.x, [settled.state]);
    begin(x, states.distinct(from, to));
    settled = { x: x + FLICKER, state: states.values[to - 1] };
  });
  if (settled.x < pen.width) begin(settled.x, [settled.state]);
  stretches.forEach((stretch, at) => {
    const { x, held } = stretch;
    stretch.width = (stretches[at + 1]?.x ?? pen.width) - x;
    // States too brief for a stretch of their own share the lane's height.
    const share = height / held.length;
    held.forEach((state, place) => {
      paintState(pen, state, Math.floor(x), y + place * share, Math.ceil(stretch.width), share);
    });
  });
  return stretches;
}

/**
 * @param {Pen} pen
 * @param {Scale} scale
 * @param {Track} uses
 * @param {number} y
 */
function paintUses(pen, scale, uses, y) {
  scale.eachGroup(uses, 12, (x, from, to) => {
    const all = uses.distinct(from, to).reduce((union, kind) => union | kind);
    paintUse(pen, all, x, y);
  });
}

/**
 * @param {Pen} pen
 * @param {Scale} scale
 * @param {Resource} resource
 * @param {number} y
 */
function paintTallLane(pen, scale, resource, y) {
  pen.box("line", 0, y, pen.width, 1);
  pen.text("text", resource.name, 0, y + 15, pen.gutter - 8);
  pen.text("quiet", resource.storage, 0, y + 31, pen.gutter - 8);
  for (const { x, width, held } of paintStates(pen, scale, resource.states, y + 4, 27)) {
    const name = held[0] && held.length === 1 && width > 30 && stateName(held[0]);
    if (name && pen.measure(name) + 12 < width) pen.tag("text", name, x + 7, y + 17.5);
  }
  paintUses(pen, scale, resource.uses, y + 39);
}

/**
 * @param {Pen} pen
 * @param {Scale} scale
 * @param {Resource[]} resources
 * @param {number} top
 * @param {number} room
 * @param {boolean} areOthers
 */
function paintThinLanes(pen, scale, resources, top, room, areOthers) {
  if (!resources.length) return;
  const stride = Math.ceil(resources.length / MOST.thin);
  const shown = resources.filter((_, at) => at % stride === 0);
  const height = Math.min(HEIGHT.thin + 6, (room - 4) / shown.length);
  const hasNames = height >= 12;
  pen.box("line", 0, top, pen.width, 1);
  if (!hasNames)
    pen.text(
      "text",
      counted(resources.length, areOthers ? "other resource" : "resource"),
      0,
      top + 15,
      pen.gutter - 8,
    );
  shown.forEach(({ name, states, uses }, at) => {
    const y = top + 3 + at * height;
    if (hasNames) pen.text("text", name, 0, y + height / 2, pen.gutter - 8);
    paintStates(pen, scale, states, Math.floor(y), hasNames ? height - 2 : Math.ceil(height));
    if (hasNames) paintUses(pen, scale, uses, y + height / 2 - 1);
  });
}

/**
 * Shades a thread's lane while it has a GL context, and says so if it has none in view.
 * @param {Pen} pen
 * @param {Scale} scale
 * @param {Track} calls
 * @param {number} y
 */
function paintGlContext(pen, scale, calls, y) {
  let from = calls.at(scale.start - 0.5) & ROW.hasGlContext ? pen.gutter : 0;
  let hasHadOne = false;
  /** @param {number} x */
  const shadeUpTo = (x) => {
    if (from) pen.box("context", from, y + 1, x - from, 15);
    hasHadOne ||= from > 0;
  };
  scale.eachGroup(calls, 2, (x, _, to) => {
    const hasOne = (calls.values[to - 1] & ROW.hasGlContext) > 0;
    if (hasOne === from > 0) return;
    shadeUpTo(x);
    from = hasOne ? x : 0;
  });
  shadeUpTo(pen.width);
  if (calls.has(scale.start, scale.end) && !hasHadOne)
    pen.text("text", "no GL context", pen.gutter + 4, y + 8);
}

/**
 * GL's calls are in the lane's upper half, and CUDA's in its lower.
 * @param {Pen} pen
 * @param {Scale} scale
 * @param {string} name
 * @param {Track} calls
 * @param {number} y
 */
function paintActivity(pen, scale, name, calls, y) {
  const width = clamp(scale.rowWidth - 2, 3, 10);
  pen.text("quiet", name, 0, y + 8, pen.gutter - 8);
  scale.eachGroup(calls, 3, (x, from, to) => {
    const flags = calls.distinct(from, to);
    if (flags.some((bits) => !(bits & ROW.cuda))) pen.box("gl", x - width / 2, y + 2, width, 6);
    if (flags.some((bits) => bits & ROW.cuda)) pen.box("cuda", x - width / 2, y + 9, width, 6);
    if (flags.some((bits) => bits & ROW.failed)) paintUse(pen, USE.failed, x, y + 8);
  });
}

/**
 * Pins the chosen finding's steps to their calls. Steps with the same note share its line.
 * @param {Pen} pen
 * @param {Scale} scale
 * @param {Focus} focus
 * @param {string[]} notes
 */
function paintCallouts(pen, scale, { trace, finding }, notes) {
  if (!finding) return;
  const paint = finding.severity === "note" ? "quiet" : finding.severity;
  const pins = finding.steps
    .slice(0, MOST.callouts)
    .map((step, at) => ({
      step,
      at,
      row: trace.rowOf(step.call),
      y: (notes.indexOf(step.note) + 0.5) * HEIGHT.callout,
    }))
    .filter(({ row }) => scale.shows(row));
  for (const { row, y } of pins) pen.box(paint, Math.round(scale.x(row)) - 0.5, y, 1.5, pen.height);
  for (const { step, row, y } of pins.filter((pin) => pin === pins.find(({ y }) => y === pin.y))) {
    const x = scale.x(row);
    const label = `${step.function}: ${step.note}`;
    const next = pins.find((pin) => pin.y === y && pin.row > row);
    const [width, right, left] = [
      pen.measure(label),
      (next ? scale.x(next.row) - 12 : pen.width) - x - 15,
      x - 18,
    ];
    if (width <= right || right > left) pen.tag(paint, label, x + 15, y, right);
    else pen.tag(paint, label, x - 15 - Math.min(width, left), y, left);
  }
  for (const { at, row, y } of pins) {
    const x = scale.x(row);
    pen.shape(paint, PIN, x, y);
    pen.text("panel", `${at + 1}`, x - pen.measure(`${at + 1}`) / 2, y + 0.5, Infinity);
  }
}
