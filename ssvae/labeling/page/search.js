import { byName, counted, fill, form, h, number, textBox } from "./dom.js";
import { picker } from "./picker.js";
import { act, ask, state } from "./server.js";
import { tickList } from "./ticks.js";

const AMONG = { all: "All texts", unlabeled: "Unlabelled", labeled: "Labelled, latest first", skipped: "Skipped" };

export function searchScreen(query) {
  const box = textBox("Words to find", { value: query.get("query"), oninput: find });
  const option = (label, among, name = "") => h(
    "option",
    {
      value: JSON.stringify({ among, name }),
      selected: among === query.get("among") && name === (query.get("name") ?? ""),
    },
    label,
  );
  const names = state.classes.map(({ name }) => name).sort(byName);
  const scope = h(
    "select", { "aria-label": "Among", onchange: find },
    Object.entries(AMONG).map(([among, label]) => option(label, among)),
    query.get("among") === "key" && option("One text", "key", query.get("name")),
    h("optgroup", { label: "Class" }, names.map((name) => option(name, "class", name))),
  );
  const results = h("div", { class: "results" }), count = h("p", { class: "about" });
  const classes = picker(async (given) => {
    const keys = ticks?.ticked() ?? [];
    if (!keys.length) fill(count, h("b", {}, "Tick some texts first."));
    else if (await act("label", { keys, ...given })) classes.reset();
  });
  let ticks, found, asked = 0, changes;

  async function find() {
    const wanted = { query: box.value, ...JSON.parse(scope.value) }, turn = ++asked;
    history.replaceState(null, "", `#search?${new URLSearchParams(wanted)}`);
    const answer = await ask("search", wanted);
    if (!answer || turn !== asked) return;
    found = answer;
    ticks = tickList(found.texts, { isTicked: () => wanted.among === "key", hasKeys: true, onChange: describe });
    fill(results, ticks.element);
    describe();
  }

  function describe() {
    const isCut = found.count > found.texts.length;
    fill(
      count, counted(found.count, "text"), isCut && `; here are the first ${number(found.texts.length)}`,
      found.count > 0 && `. ${ticks.ticked().length || "None"} ticked.`,
    );
  }

  function update() {
    classes.update();
    if (changes !== state.changes) find();
    changes = state.changes;
  }

  const leaveBox = () => box.closest("main").focus();
  const element = h(
    "div", { class: "bench" },
    h(
      "section", { class: "sheet" }, form({ class: "row" }, leaveBox, box, scope), count, results,
      h(
        "div", { class: "tools" },
        h("button", { onclick: () => { ticks?.toggleAll(); leaveBox(); } }, "All or none ", h("kbd", {}, "⇧0")),
      ),
    ),
    classes.element,
  );
  if (!query.size) queueMicrotask(() => box.focus());
  const key = (event) =>
    event.target !== box && ((!classes.isTyping() && ticks?.key(event)) || classes.key(event));
  return { element, update, key };
}
