// A resource's contents before and after CUDA had it.

/** @import { Focus } from "./focus.js" */
/** @import { HandOff, Moment, Resource, Snapshot } from "./trace.js" */
import { Controls } from "./controls.js";
import { byId, byteSize, callLink, element, flag, quiet } from "./dom.js";
import { NumberView } from "./numbers.js";
import { guessShape, PictureView } from "./picture.js";
import { firstCall, handOffAt, unpack } from "./trace.js";

/**
 * How the reader has chosen to see a resource.
 * @typedef {{layer: number, level: number, picture: PictureView, numbers: NumberView,
 *   isPicture: boolean}} Manner
 */

export class ContentsPanel {
  /** @type {HandOff | null} */
  #handOff = null;
  /** @type {Map<Resource, Manner>} */
  #manners = new Map();
  /** The last buffer's numbers, whose type the next buffer starts with. */
  #lastNumbers = new NumberView("bytes");
  /** Counts draws, so that a slow one does not replace a later one. */
  #draws = 0;
  #menus = new Controls(byId("hand-off-controls", HTMLElement));
  #viewControls = new Controls(byId("view-controls", HTMLElement));
  #focus;

  /** @param {Focus} focus */
  constructor(focus) {
    this.#focus = focus;
    focus.on("call", () => this.#follow());
    if (focus.resource) return;
    const reason = focus.trace.report.hasContents
      ? "No contents were recorded at a hand-off."
      : "Record with --contents to see them.";
    this.#menus.show([quiet(reason)]);
    byId("hand-off", HTMLElement).hidden = true;
  }

  #follow() {
    const { trace, row, resource } = this.#focus;
    if (!resource) return;
    const handOff = handOffAt(resource, trace.indexOf(row)) ?? resource.handOffs[0];
    if (handOff !== this.#handOff) this.#draw(resource, handOff);
  }

  /**
   * @param {Resource} resource
   * @param {HandOff} handOff
   */
  #moveTo(resource, handOff) {
    const { trace } = this.#focus;
    const call = firstCall(handOff);
    const row = trace.rowOf(call);
    // The page may have the contents of a call that it leaves out.
    if (trace.indexOf(row) === call) this.#focus.visit({ row, resource });
    else this.#draw(resource, handOff);
  }

  /** @param {Resource} resource */
  #mannerOf(resource) {
    let manner = this.#manners.get(resource);
    const snapshots = resource.handOffs.flatMap(({ before, after }) => (after ?? before)?.snapshots ?? []);
    const [{ shape: image, size }] = snapshots;
    if (!manner) {
      const shape = image ?? resource.picture;
      const hasNans = snapshots.some((snapshot) => snapshot.hasNans);
      const picture = new PictureView(shape ?? guessShape(size), !image);
      const numbers = new NumberView(image?.type ?? (hasNans ? "float32" : this.#lastNumbers.type));
      manner = { layer: 0, level: 0, picture, numbers, isPicture: Boolean(shape) };
      this.#manners.set(resource, manner);
    }
    if (!image) this.#lastNumbers = manner.numbers;
    return manner;
  }

  /**
   * @param {Resource} resource
   * @param {HandOff} handOff
   * @param {Manner} manner
   */
  #showMenus(resource, handOff, manner) {
    const [menus, { handOffs }] = [this.#menus, resource];
    const resources = this.#focus.trace.resources.filter((one) => one.handOffs.length);
    const names = resources.map(({ name }) => name);
    const position = handOffs.indexOf(handOff);
    const shapes = (handOff.before ?? handOff.after)?.snapshots.flatMap(({ shape }) => shape ?? []) ?? [];
    /** @type {(label: string, key: "layer" | "level") => HTMLElement[]} */
    const among = (label, key) => {
      const values = [...new Set(shapes.map((shape) => shape[key]))];
      const menu = menus.menu(label, values.map(String), values.indexOf(manner[key]), (at) => {
        manner[key] = values[at];
        this.#draw(resource, handOff);
      });
      return values.length > 1 ? [menu] : [];
    };
    /** @param {HandOff} one */
    const describe = (one) => `at call ${firstCall(one)}${one.unchanged ? ", unchanged" : ""}`;
    /** @type {(label: string, to: HandOff | undefined) => HTMLElement} */
    const step = (label, to) => menus.button(label, to ? () => this.#moveTo(resource, to) : null);
    menus.show([
      menus.menu("Resource", names, resources.indexOf(resource), (at) =>
        this.#focus.visit({ resource: resources[at] }),
      ),
      menus.menu("Hand-off", handOffs.map(describe), position, (at) => this.#moveTo(resource, handOffs[at])),
      step("Earlier", handOffs[position - 1]),
      step("Later", handOffs[position + 1]),
      ...among("Layer", "layer"),
      ...among("Level", "level"),
    ]);
  }

  /**
   * @param {Resource} resource
   * @param {HandOff} handOff
   */
  async #draw(resource, handOff) {
    this.#handOff = handOff;
    const draw = ++this.#draws;
    const manner = this.#mannerOf(resource);
    this.#showMenus(resource, handOff, manner);
    const moments = [handOff.before, handOff.after];
    /** @param {Snapshot} snapshot */
    const isChosen = ({ shape }) => !shape || (shape.layer === manner.layer && shape.level === manner.level);
    const snapshots = moments.map((moment) => moment?.snapshots.find(isChosen) ?? moment?.snapshots[0]);
    const buffers = await Promise.all(
      snapshots.map((snapshot) => snapshot && unpack(`blob-${snapshot.blob}`)),
    );
    if (draw !== this.#draws) return;

    const sides = buffers.map((buffer) => (buffer ? new DataView(buffer) : null));
    const image = snapshots.findLast(Boolean)?.shape;
    if (image) manner.picture.shape = structuredClone(image);
    const redraw = () => {
      const [view, controls] = [manner.isPicture ? manner.picture : manner.numbers, this.#viewControls];
      const showAs = controls.menu("Show as", ["picture", "numbers"], Number(!manner.isPicture), (at) => {
        manner.isPicture = at === 0;
        redraw();
      });
      controls.show([showAs, ...view.controls(controls, sides, redraw)]);
      const figures = ["Before CUDA", "After CUDA"].map((title, at) => {
        const side = sides[at];
        const missing = snapshots[at]
          ? "Left out to keep this page small; see --max-contents."
          : "Not recorded.";
        const body = side ? view.side(side, sides[1 - at]) : [quiet(missing)];
        return element("figure", {}, caption(title, moments[at], snapshots[at]), ...body);
      });
      byId("hand-off-sides", HTMLElement).replaceChildren(...figures);
    };
    byId("unchanged", HTMLElement).hidden = !handOff.unchanged;
    redraw();
  }
}

/**
 * @param {string} title
 * @param {Moment | null} moment
 * @param {Snapshot | undefined} snapshot
 */
function caption(title, moment, snapshot) {
  const node = element("figcaption", { className: "warning" }, element("b", {}, `${title} `));
  if (!moment || !snapshot) return node;
  const { shape, size, notes } = snapshot;
  const extent = shape?.extent.slice(0, shape.extent[2] > 1 ? 3 : 2).join("×");
  const kind = shape ? `${extent}, ${shape.channels} × ${shape.type}` : byteSize(size);
  node.append(callLink(moment.call), quiet(` ${kind} `), flag(notes.join(", ")));
  return node;
}
