import { byName, counted, fill, form, h, heading, notice, number, textBox } from "./dom.js";
import { act, ask, state } from "./server.js";
import { tickList } from "./ticks.js";

export function classesScreen() {
  const box = textBox("A new class", { required: true });
  const several = h("input", { type: "checkbox", onclick: allowSeveral });
  const list = h("ul", { class: "classes" });
  let shown;

  async function add() {
    if (await act("add_class", { name: box.value })) box.value = "";
  }

  async function allowSeveral() {
    await act("allow_several", { multi_label: several.checked });
    several.checked = state.multiLabel;
  }

  function update() {
    several.checked = state.multiLabel;
    const now = JSON.stringify(state.classes), most = Math.max(1, ...state.classes.map((each) => each.count));
    if (now === shown) return;
    shown = now;
    fill(list, state.classes.toSorted((a, b) => byName(a.name, b.name)).map((each) => row(each, most)));
  }

  const element = h(
    "div", { class: "page narrow" },
    heading("Classes", "Labels follow each change, and each can be undone."),
    form({ class: "row" }, add, box, h("button", { class: "primary" }, "Add")),
    h("label", { class: "setting" }, several, " A text may have several classes"),
    list,
  );
  return { element, update };
}

function row({ name, description, count }, most) {
  const element = h("li");
  const button = (label, onclick, disabled) => h("button", { type: "button", onclick, disabled }, label);

  function edit(field, label, submit) {
    const buttons = [h("button", { class: "primary" }, label), button("Cancel", show)];
    fill(element, form({ class: "row" }, submit, field, buttons));
    (field.querySelector("select") ?? field).focus();
    field.select?.();
  }

  function rename() {
    const box = textBox("Its new name", { value: name, required: true });
    edit(box, "Rename", () => (box.value === name ? show() : act("rename", { old: name, new: box.value })));
  }

  function merge() {
    const others = state.classes.map((each) => each.name).filter((each) => each !== name).sort(byName);
    const into = h("select", {}, others.map((each) => h("option", { value: each }, each)));
    const field = h("label", { class: "row" }, h("span", {}, h("bdi", {}, name), " into"), into);
    edit(field, "Merge", () => act("rename", { old: name, new: into.value }));
  }

  function remove() {
    if (!count || confirm(`Delete this class from ${counted(count, "text")}?`)) act("delete", { name });
  }

  function show() {
    fill(
      element,
      h(
        "a", { href: `#search?${new URLSearchParams({ among: "class", name })}` },
        h("bdi", {}, name), description && h("small", { dir: "auto" }, description),
      ),
      h("span", { class: "count" }, number(count)),
      h("progress", { value: count, max: most, "aria-hidden": "true" }),
      h(
        "span", { class: "actions" },
        button("Rename", rename), button("Merge", merge, state.classes.length < 2),
        button("Split", () => { location.hash = `split?${new URLSearchParams({ name })}`; }, count < 2),
        button("Delete", remove),
      ),
    );
  }

  show();
  return element;
}

export function splitScreen(query) {
  const name = query.get("name") ?? "", body = h("div");
  const box = textBox("Their new class", { required: true });
  let ticks;

  async function split() {
    if (await act("split", { old: name, new: box.value, keys: ticks.ticked() })) location.hash = "classes";
  }

  ask("split", { name }).then((found) => {
    if (!found) return;
    ticks = tickList(found.texts, { isTicked: (text) => text.ticked });
    const more = found.count - found.texts.length;
    fill(body, ticks.element, more > 0 && notice(`${counted(more, "further text")} will stay.`));
    box.focus();
  });
  const element = h(
    "div", { class: "page narrow split" },
    heading(
      ["Split ", h("bdi", {}, name)],
      "Tick the texts to move. Once there is a model, it ticks those that differ most from the rest.",
    ),
    form(
      { class: "row" }, split, box, h("button", { class: "primary" }, "Split"),
      h("button", { type: "button", onclick: () => ticks.toggleAll() }, "All or none"),
    ),
    body,
  );
  return { element };
}
