import { byName, fill, h, number, textBox } from "./dom.js";
import { state } from "./server.js";

const DIGITS = 9;
const folded = (name) => name.toLowerCase().replace(/[\s_-]+/g, " ").trim();

/** Chooses a class, or several, by digit, by typing or by hand. `give` gets { names, new }. */
export function picker(give) {
  const filter = textBox("Type to find or add a class", { oninput: () => draw() });
  const list = h("div", { class: "choices" });
  const confirm = h("div", { class: "confirm" });
  let guess = null, chosen = new Set(), choices = [], active = -1, drawn;

  const isKnown = (name) => state.classes.some((each) => each.name === name);
  const send = (names) =>
    give({ names: names.filter(isKnown), new: names.filter((name) => !isKnown(name)) });

  function listed() {
    const typed = folded(filter.value), ranked = guess?.ranked ?? [];
    const all = [...state.classes, ...[...chosen].filter((name) => !isKnown(name)).map((name) => ({ name }))];
    // A few classes keep their digits, for the fingers to learn. Of many, the likeliest have them.
    if (!typed && all.length <= DIGITS) return all.map((each, at) => ({ ...each, digit: at + 1 }));
    const rank = ({ name }) => (ranked.includes(name) ? ranked.indexOf(name) : DIGITS);
    const miss = ({ name }) => (folded(name) !== typed) + !folded(name).startsWith(typed);
    const found = all
      .filter(({ name }) => typed.split(" ").every((word) => folded(name).includes(word)))
      .sort((a, b) => miss(a) - miss(b) || rank(a) - rank(b) || byName(a.name, b.name));
    if (!typed) return found.map((each, at) => ({ ...each, digit: rank(each) < DIGITS && at + 1 }));
    return found.length && !miss(found[0]) ? found : [...found, { name: filter.value.trim() }];
  }

  function draw() {
    choices = listed();
    const guessed = state.multiLabel ? -1 : choices.findIndex(({ name }) => name === guess?.names[0]);
    active = filter.value.trim() ? 0 : guessed;
    show();
  }

  function show() {
    fill(list, choices.map(({ name, description, count, digit }, at) => h(
      "button",
      {
        class: at === active && "active", title: description || name, onclick: () => choose(name),
        "aria-pressed": state.multiLabel && String(chosen.has(name)),
      },
      digit ? h("kbd", {}, digit) : null,
      count === undefined && h("span", { class: "new" }, "New class"),
      h("bdi", {}, name),
      at === active ? h("kbd", {}, "Enter") : h("small", {}, count ? number(count) : ""),
    )));
    list.children[active]?.scrollIntoView({ block: "nearest" });
    fill(confirm, state.multiLabel && [
      h("button", { onclick: () => send([]) }, "None of these ", h("kbd", {}, "0")),
      h(
        "button", { class: "primary", disabled: !chosen.size, onclick: () => send([...chosen]) },
        "Label ", h("kbd", {}, "Enter"),
      ),
    ]);
  }

  function clear() {
    filter.value = "";
    if (element.contains(document.activeElement)) element.closest("main").focus();
    draw();
  }

  function choose(name) {
    if (!state.multiLabel) return send([name]);
    if (!chosen.delete(name)) chosen.add(name);
    clear();
  }

  function key(event) {
    const { key, target, repeat } = event;
    const byDigit = target !== filter && choices.find(({ digit }) => digit && String(digit) === key);
    if (key === "ArrowDown" || key === "ArrowUp") {
      active = Math.max(0, Math.min(active + (key === "ArrowUp" ? -1 : 1), choices.length - 1));
      show();
    } else if (key === "Escape") {
      clear();
    } else if (repeat && target !== filter) {
      // A key that is held down must not label texts that nobody has read.
    } else if (key === "Enter") {
      if (choices[active]) choose(choices[active].name);
      else if (chosen.size) send([...chosen]);
    } else if (byDigit) {
      choose(byDigit.name);
    } else if (key === "0" && state.multiLabel && target !== filter) {
      send([]);
    } else {
      if (/^\S$|^Dead$|^Process$/u.test(key) && target !== filter) {
        filter.focus();
        return key === "/";
      }
      return false;
    }
    return true;
  }

  /** For other texts, with the model's guess for them, if there is one. */
  function reset(newGuess = null) {
    guess = newGuess;
    chosen = new Set(state.multiLabel ? guess?.names : []);
    list.scrollTop = 0;
    drawn = JSON.stringify([state.classes, state.multiLabel]);
    clear();
  }

  function update() {
    const now = JSON.stringify([state.classes, state.multiLabel]);
    if (drawn !== now) draw();
    drawn = now;
  }

  const element = h("aside", { class: "picker", "aria-label": "Classes" }, filter, list, confirm);
  return { element, reset, update, key, isTyping: () => filter.value !== "" };
}
