// The picture that a program produced, beside the one that it probably meant.

/** @import { Focus } from "./focus.js" */
/** @import { Layout, Resource, Shape } from "./trace.js" */
import { byId, counted, element, quiet } from "./dom.js";
import { Raster } from "./raster.js";
import { handOffAt, unpack } from "./trace.js";
import { TYPES } from "./types.js";

/** The likeliest type of a channel, by the size of a texel. Other sizes are of bytes. */
const USUAL_TYPES = new Map([
  [6, "float16"],
  [8, "float16"],
  [12, "float32"],
  [16, "float32"],
]);

/**
 * A layout gives no type, so this takes GL's if the texels are of the same size.
 * @param {Layout} layout
 * @param {Shape | null} known
 * @returns {Shape}
 */
function shapeOf({ pitch, texelBytes, width, height }, known) {
  const isKnown = known && known.channels * TYPES[known.type].size === texelBytes;
  const type = isKnown ? known.type : (USUAL_TYPES.get(texelBytes) ?? "uint8");
  const channels = texelBytes / TYPES[type].size;
  return { layer: 0, level: 0, extent: [width, height, 1], type, channels, isBgr: !!known?.isBgr, pitch };
}

/**
 * What CUDA left in `resource` for the call of this index.
 * @param {Resource | undefined} resource
 * @param {number} call
 */
async function leftFor(resource, call) {
  const snapshot = resource && handOffAt(resource, call)?.after?.snapshots[0];
  const bytes = snapshot && (await unpack(`blob-${snapshot.blob}`));
  return bytes ? { view: new DataView(bytes), known: snapshot.shape ?? resource.picture } : null;
}

/** @param {Focus} focus */
export function showLayouts(focus) {
  focus.on("finding", async () => {
    const { trace, finding } = focus;
    const [panel, pictures] = [byId("layouts", HTMLElement), byId("layout-pictures", HTMLElement)];
    panel.hidden = !finding?.layouts;
    if (!finding?.layouts) return;
    const left = await leftFor(trace.subjectOf(finding), finding.call);
    if (finding !== focus.finding) return;

    const missing = trace.report.hasContents
      ? "The page does not have these bytes."
      : "Record with --contents to see it.";
    /** @type {(title: string, layout: Layout) => HTMLElement} */
    const figure = (title, layout) => {
      const { width, height, texelBytes, pitch } = layout;
      const facts = `${width}×${height} texels of ${counted(texelBytes, "byte")}, ${counted(pitch, "byte")} a row`;
      const body =
        left && width * height ? new Raster(left.view, shapeOf(layout, left.known)).draw() : [quiet(missing)];
      return element(
        "figure",
        {},
        element("figcaption", {}, element("b", {}, title), quiet(` ${facts}`)),
        ...body,
      );
    };
    const { read, written } = finding.layouts;
    pictures.replaceChildren(figure("As it is read", read), figure("As it was written", written));
  });
}
