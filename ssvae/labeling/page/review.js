import { chips, counted, fill, h, heading, notice } from "./dom.js";
import { groupCards } from "./groups.js";
import { act, ask, state } from "./server.js";

export function reviewScreen() {
  const suspects = h("div"), misfits = h("div"), skipped = h("p");
  let grid, shown;

  async function update() {
    const words = `Look at the ${counted(state.skipped, "text")} that you skipped`;
    fill(skipped, state.skipped > 0 && h("a", { href: "#search?among=skipped" }, words));
    grid?.update();
    const found = await ask("review");
    if (!found) return;
    const now = JSON.stringify(found.suspects), hadFocus = suspects.contains(document.activeElement);
    if (now !== shown) {
      const rows = found.suspects.map(row);
      fill(suspects, rows.length ? h("ul", { class: "suspects" }, rows) : notice("None so far."));
      if (hadFocus) suspects.querySelector("button")?.focus({ preventScroll: true });
    }
    shown = now;
    if (!grid && found.misfits.length) grid = groupCards(found.misfits);
    if (!grid?.element.isConnected) fill(misfits, grid?.element ?? notice("No group of texts stands apart so far."));
  }

  const element = h(
    "div", { class: "page" },
    heading("Labels that look wrong", "A model that had not seen them disagrees. It may be the one that errs."),
    suspects,
    heading("Texts that may fit no class", "These groups have few labels, and fit poorly. Name one to make it a class."),
    misfits, skipped,
  );
  return { element, update };
}

function row({ key, text, names, guess }) {
  const button = (verb, given) =>
    h("button", { onclick: () => act("label", { keys: [key], names: given }) }, verb, chips(given));
  return h(
    "li", {}, h("p", { class: "text", dir: "auto" }, text),
    h(
      "div", { class: "actions" }, button("Keep ", names), button("Change to ", guess),
      h("a", { href: `#search?among=key&name=${key}` }, "Another class"),
    ),
  );
}
