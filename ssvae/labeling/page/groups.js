import { fill, form, h, heading, notice, percent, textBox } from "./dom.js";
import { act, ask, state } from "./server.js";
import { tickList } from "./ticks.js";

/** Cards for groups of texts. Naming one makes a class, and labels its ticked texts. */
export function groupCards(groups) {
  const names = h("datalist", { id: "names" }), cards = groups.map(groupCard);
  const keys = groups.flatMap((group) => group.texts.map((text) => text.key)).join();
  let changes;

  // The groups stay as they are under the hand, and only their labels follow the session.
  async function update() {
    if (changes === state.changes) return;
    changes = state.changes;
    fill(names, state.classes.map(({ name }) => h("option", { value: name })));
    const labels = await ask("labels", { keys });
    if (labels) for (const card of cards) card.show(labels);
  }

  update();
  return { element: h("div", { class: "groups" }, cards.map((card) => card.element), names), update };
}

function groupCard(group) {
  const box = textBox("A name for the class", { value: group.name, list: "names", required: true });
  const button = h("button", { class: "primary" }), body = h("div");
  const element = form(
    { class: "group" }, submit,
    h("div", { class: "row" }, box, button),
    h(
      "p", { class: "about" }, h("b", {}, percent(Math.max(group.share, 0.01))), " of the texts: ",
      group.words.map((word, at) => [at > 0 && ", ", h("bdi", {}, word)]),
    ),
    body,
  );
  let ticks, shown;

  async function submit() {
    // One class may not be all that these texts have.
    const keys = state.multiLabel ? [] : ticks.ticked();
    if (await act("label", { keys, names: [], new: [box.value] })) {
      const next = element.nextElementSibling.querySelector("[type=text]");
      next?.focus();
      next?.select();
    }
  }

  function show(labels) {
    const texts = group.texts.map((text) => ({ ...text, names: labels[text.key] }));
    const now = JSON.stringify([texts, state.multiLabel]);
    if (now === shown) return;
    shown = now;
    const isNamed = 2 * texts.filter((text) => text.names).length >= texts.length;
    ticks = tickList(texts, { isTicked: (text) => !isNamed && !text.names });
    if (isNamed && !state.multiLabel) box.value = texts.find((text) => text.names).names[0];
    element.classList.toggle("named", isNamed);
    element.classList.toggle("plain", state.multiLabel);
    fill(button, state.multiLabel ? "Add class" : "Label");
    fill(body, ticks.element);
  }

  show(Object.fromEntries(group.texts.map((text) => [text.key, text.names ?? undefined])));
  return { element, show };
}

export function groupsScreen() {
  const body = h("div");
  const element = h(
    "div", { class: "page" },
    heading(
      "Groups of similar texts",
      "Name the groups that are classes, and untick any text that does not belong. ",
      "Groups with one name are one class. Then ",
      h("a", { href: "#label" }, "go on labelling"), ".",
    ),
    body,
  );
  let grid;

  async function update() {
    if (!state.hasGroups) {
      return fill(body, notice(
        state.model.message,
        state.model.is_busy ? ". The groups will appear here. Meanwhile you can " : ". You can still ",
        h("a", { href: "#label" }, "start labelling"), " or ", h("a", { href: "#classes" }, "name your classes"), ".",
      ));
    }
    if (grid) return grid.update();
    const answer = await ask("groups");
    if (!answer || grid) return;
    grid = groupCards(answer.groups);
    grid.update();
    fill(body, answer.groups.length ? grid.element : notice("There are too few unlabelled texts to group."));
  }

  return { element, update };
}
