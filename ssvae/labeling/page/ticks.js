import { chips, h } from "./dom.js";

/** Texts with a box each. Shift and a digit ticks or unticks one, and Shift+0 all of them. */
export function tickList(texts, { isTicked = () => true, hasKeys = false, onChange } = {}) {
  const boxes = texts.map((text) => h("input", { type: "checkbox", checked: isTicked(text) }));
  const rows = texts.map((text, at) => h(
    "li", {},
    h(
      "label", { dir: "auto" }, boxes[at], h("span", { class: "text" }, text.text),
      text.names && h("span", { class: "chips" }, chips(text.names)),
      hasKeys && at < 9 && h("kbd", { dir: "ltr" }, `⇧${at + 1}`),
    ),
  ));
  const ticked = () => texts.filter((_, at) => boxes[at].checked).map((text) => text.key);

  function toggleAll() {
    const isEmpty = !ticked().length;
    for (const box of boxes) box.checked = isEmpty;
    onChange?.();
  }

  function key(event) {
    // On some keyboards, Shift is how a digit is typed.
    if (!event.shiftKey || !/^Digit\d$/.test(event.code) || /^\d$/.test(event.key)) return false;
    if (event.code === "Digit0") toggleAll();
    else boxes[event.code.at(-1) - 1]?.click();
    return true;
  }

  const element = h("ul", { class: "ticks", onchange: () => onChange?.() }, rows);
  return { element, ticked, toggleAll, key };
}
