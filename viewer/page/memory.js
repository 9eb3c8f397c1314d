// The plot of registered memory. It always spans the whole trace, so it is also the timeline's map.

/** @import { Focus } from "./focus.js" */
/** @import { Track } from "./track.js" */
import { byId, byteSize } from "./dom.js";
import { oncePerFrame, Pen } from "./pen.js";
import { Scale } from "./scale.js";
import { paintUse, USE } from "./states.js";

const PLOT = { top: 12, bottom: 80, height: 88 };

/** @param {Focus} focus */
export function showMemory(focus) {
  const { registered, leaked, rows, failures } = focus.trace;
  const canvas = byId("memory", HTMLCanvasElement);
  const peak = registered.peak(0, registered.values.length);
  const left = registered.at(rows);
  const lost = leaked.at(rows);
  const summary = `peak ${byteSize(peak)}, ${byteSize(left)} at the end, ${byteSize(lost)} of it leaked`;
  canvas.ariaLabel = `Registered memory: ${summary}`;

  const draw = () => {
    const pen = new Pen(canvas, PLOT.height);
    const scale = new Scale(0, rows, pen.width);
    /** @param {number} bytes */
    const y = (bytes) => PLOT.bottom - (bytes / (peak || 1)) * (PLOT.bottom - PLOT.top);
    /** @param {Track} track */
    const area = (track) => {
      let outline = `M${pen.gutter} ${PLOT.bottom}`;
      scale.eachGroup(track, 1, (x, from, to) => {
        outline += `H${x}V${y(track.peak(from, to))}h1V${y(track.values[to - 1])}`;
      });
      return new Path2D(`${outline}H${pen.width}V${PLOT.bottom}z`);
    };
    pen.box("line", 0, 0, pen.width, 1);
    pen.box("page", pen.gutter, PLOT.top, pen.width, PLOT.bottom - PLOT.top);
    pen.shape("gl", area(registered));
    pen.shape("error-wash", area(leaked));
    pen.shape("error#", area(leaked));
    scale.eachGroup(failures, 9, (x) => paintUse(pen, USE.failed, x, PLOT.bottom - 6));
    if (focus.span < rows) {
      const [x, width] = [scale.x(focus.start - 0.5), Math.max(2, focus.span * scale.rowWidth)];
      pen.box("link", x, PLOT.top - 5, width, 3);
      pen.box("link", x, PLOT.top - 5, 1, PLOT.bottom - PLOT.top + 5);
      pen.box("link", x + width - 1, PLOT.top - 5, 1, PLOT.bottom - PLOT.top + 5);
    }
    // In a narrow window these reach into the plot.
    pen.tag("text", "Registered memory, all calls", 0, 20);
    pen.tag("quiet", `peak ${byteSize(peak)}`, 0, 37);
    pen.tag("quiet", `${byteSize(left)} at the end`, 0, 53);
    if (lost) pen.tag("error", `${byteSize(lost)} of it leaked`, 0, 69);
  };
  focus.on("view", oncePerFrame(draw));
  canvas.onpointerdown = canvas.onpointermove = ({ buttons, offsetX }) => {
    if (buttons) focus.show(new Scale(0, rows, canvas.clientWidth).row(offsetX) - focus.span / 2, focus.span);
  };
}
