import { chips, counted, fill, h, notice } from "./dom.js";
import { picker } from "./picker.js";
import { act, state } from "./server.js";
import { tickList } from "./ticks.js";

let isClean = false;

export function labelScreen() {
  const sheet = h("section", { class: "sheet" });
  const classes = picker((given) => {
    const keys = ticks?.ticked() ?? texts.map((text) => text.key);
    if (keys.length) act("label", { keys, ...given });
  });
  let texts = [], ticks, shown;

  const skip = () => texts.length && act("skip", { keys: texts.map((text) => text.key) });
  const setting = (name, checked, onchange) =>
    h("label", {}, h("input", { type: "checkbox", checked, onchange }), ` ${name}`);

  function toggleClean() {
    const ticked = ticks?.ticked();
    isClean = !isClean;
    update(ticked);
  }

  function about(guess) {
    if (!guess) return ["Drawn at random.", " It has no guess, so it can measure the model."];
    return [texts.length > 1 ? `${counted(texts.length, "similar text")}. Guess: ` : "Guess: ", chips(guess.names)];
  }

  function update(ticked) {
    const { card } = state;
    texts = card?.texts ?? [];
    if (isClean) texts = texts.map((each) => ({ ...each, text: each.clean || each.text }));
    const now = JSON.stringify([texts, card?.guess, state.multiLabel, state.batches]);
    if (now === shown) return classes.update();
    shown = now;
    classes.element.hidden = !card;
    classes.reset(card?.guess);
    ticks = texts.length > 1 ? tickList(texts, { hasKeys: true, isTicked: (text) => ticked?.includes(text.key) ?? true }) : null;
    if (!card) {
      return fill(sheet, notice(
        "Every text is labelled",
        state.skipped > 0 && [" or ", h("a", { href: "#search?among=skipped" }, "skipped")],
        ". ", h("a", { href: "#review" }, "Review"), " the labels, or ", h("a", { href: "#finish" }, "finish"), ".",
      ));
    }
    fill(
      sheet,
      h("p", { class: "about" }, about(card.guess)),
      ticks?.element ?? h("p", { class: "text single", dir: "auto", tabindex: 0 }, texts[0].text),
      h(
        "div", { class: "tools" },
        h("button", { onclick: skip }, "Skip ", h("kbd", {}, "→")),
        ticks && h(
          "button", { onclick: () => { ticks.toggleAll(); sheet.closest("main").focus(); } },
          "All or none ", h("kbd", {}, "⇧0"),
        ),
        h(
          "span", {}, texts.some((text) => text.clean) && setting("Clean", isClean, toggleClean),
          setting("Batches", state.batches, () => act("set_batches", { batches: !state.batches })),
        ),
      ),
    );
  }

  function key(event) {
    if (!classes.isTyping()) {
      if (event.key === "ArrowRight") {
        if (!event.repeat) skip();
        return true;
      }
      if (ticks?.key(event)) return true;
    }
    return classes.key(event);
  }

  return { element: h("div", { class: "bench" }, sheet, classes.element), update, key };
}
