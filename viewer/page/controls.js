// A row of controls that is drawn again and again.

import { element } from "./dom.js";

/**
 * Each control is made once, and then found by its label and brought up to date. Replacing it would
 * lose the keyboard, or the click, that is on its way to it.
 */
export class Controls {
  /** @type {Map<string, HTMLElement>} */
  #made = new Map();
  #row;

  /** @param {HTMLElement} row */
  constructor(row) {
    this.#row = row;
  }

  /**
   * Makes `controls` the row's, moving none that need not move.
   * @param {HTMLElement[]} controls
   */
  show(controls) {
    for (const old of [...this.#row.children]) {
      if (!controls.some((control) => control === old)) old.remove();
    }
    controls.forEach((control, at) => {
      const present = this.#row.children.item(at);
      if (present !== control) this.#row.insertBefore(control, present);
    });
  }

  /**
   * @param {string} label
   * @param {(() => void) | null} onPress Without it the button does nothing, but keeps the keyboard.
   */
  button(label, onPress) {
    const button = this.#find(label, () => element("button", { type: "button", ariaLabel: label }, label));
    button.ariaDisabled = String(!onPress);
    button.onclick = onPress;
    return button;
  }

  /**
   * @param {string} label
   * @param {string[]} options
   * @param {number} chosen
   * @param {(position: number) => void} onChoose
   */
  menu(label, options, chosen, onChoose) {
    const [control, select] = this.#labelled(label, "select");
    select.replaceChildren(...options.map((text) => element("option", {}, text)));
    select.selectedIndex = chosen;
    select.onchange = () => onChoose(select.selectedIndex);
    return control;
  }

  /**
   * @param {string} label
   * @param {string} value
   * @param {(value: number) => void} onChange
   * @param {number | "any"} step What the arrow keys add.
   */
  number(label, value, onChange, step = "any") {
    const [control, input] = this.#labelled(label, "input");
    Object.assign(input, { type: "number", min: step === "any" ? "" : "0", step: String(step), value });
    input.onchange = () => Number.isFinite(input.valueAsNumber) && onChange(input.valueAsNumber);
    return control;
  }

  /**
   * @template {"input" | "select"} K
   * @param {string} label
   * @param {K} tag
   * @returns {[HTMLElement, HTMLElementTagNameMap[K]]}
   */
  #labelled(label, tag) {
    const make = () => element("label", {}, `${label} `, Object.assign(element(tag), { ariaLabel: label }));
    const control = this.#find(label, make);
    return [control, /** @type {HTMLElementTagNameMap[K]} */ (control.lastElementChild)];
  }

  /**
   * @param {string} label
   * @param {() => HTMLElement} make
   */
  #find(label, make) {
    const control = this.#made.get(label) ?? make();
    this.#made.set(label, control);
    return control;
  }
}
