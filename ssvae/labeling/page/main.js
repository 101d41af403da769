// The frame around the screens. A screen is a function of the address's query, which gives
// { element, update?, key? }: `update` is called on each new state, and `key` with each key.

import { classesScreen, splitScreen } from "./classes.js";
import { counted, fill, h, number, percent } from "./dom.js";
import { finishScreen } from "./finish.js";
import { groupsScreen } from "./groups.js";
import { labelScreen } from "./label.js";
import { reviewScreen } from "./review.js";
import { searchScreen } from "./search.js";
import { act, follow, state } from "./server.js";

const SCREENS = new Map(Object.entries({
  label: labelScreen, groups: groupsScreen, search: searchScreen, classes: classesScreen,
  split: splitScreen, review: reviewScreen, finish: finishScreen,
}));
const part = (selector) => document.querySelector(selector);
let screen;

function route() {
  if (!state) return;
  let [name, query] = location.hash.slice(1).split("?");
  if (!SCREENS.has(name)) {
    name = state.classes.length ? "label" : "groups";
    history.replaceState(null, "", `#${name}`);
  }
  const tab = name === "split" ? "#classes" : `#${name}`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === tab ? "page" : null;
  }
  screen = SCREENS.get(name)(new URLSearchParams(query));
  fill(part("main"), screen.element).focus();
  part("main").scrollTop = 0;
  screen.update?.();
}

function onState() {
  const { accuracy, model } = state;
  document.title = `${state.title} · ssvae label`;
  fill(
    part("#figures"),
    h("span", {}, h("b", {}, number(state.labeled)), ` of ${counted(state.texts, "text")} labelled`),
    accuracy && h(
      "span", {}, `${state.multiLabel ? "micro F1" : "accuracy"} `, h("b", {}, percent(accuracy.value)),
      ` (${Math.round(100 * accuracy.low)}–${percent(accuracy.high)})`,
    ),
  );
  fill(part("#suspects"), state.suspects).hidden = !state.suspects;
  part("#undo").disabled = !state.undo;
  if (part("#last").textContent !== (state.undo ?? "")) fill(part("#last"), state.undo);
  fill(part("#model"), model.message).classList.toggle("busy", model.is_busy);
  part("#model").title = model.message;
  if (screen) screen.update?.();
  else route();
}

function onProblem(message) {
  fill(part("#problem"), message).hidden = !message;
}

function undo() {
  part("main").focus();
  if (state?.undo) act("undo");
}

addEventListener("hashchange", route);
addEventListener("resize", () => screen?.update?.());
part("#undo").addEventListener("click", undo);
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing || target.matches("select")) return;
  const isTyping = target.matches("[type=text]") && target.value !== "";
  const isChord = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  const isUndo = isChord ? key === "z" && !event.altKey : key === "ArrowLeft";
  const isPress = ["Enter", " "].includes(key) && target.matches("a, button");
  if (isUndo && !isTyping) {
    event.preventDefault();
    if (!event.repeat) undo();
  } else if (!isChord && !isPress && screen?.key?.(event)) {
    event.preventDefault();
  }
});
follow({ onState, onProblem });
