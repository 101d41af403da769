import { chart } from "./chart.js";
import { counted, fill, h, heading, notice, percent } from "./dom.js";
import { act, ask, state, stopFollowing } from "./server.js";

export function finishScreen() {
  const curve = h("figure"), saved = h("span");
  const button = h("button", { class: "primary", onclick: finish }, "Save the model and stop");
  const measure = state.multiLabel ? "Micro F1" : "Accuracy";
  let found;

  async function finish() {
    fill(button, "Saving the model…").disabled = true;
    if (!(await act("finish"))) return (fill(button, "Save the model and stop").disabled = false);
    stopFollowing();
    for (const part of document.querySelectorAll("header, footer")) part.inert = true;
    const lack = state.model.saved !== state.labeled && ` The model is not up to date: ${state.model.message}.`;
    button.replaceWith(h("p", { class: "notice done" }, "Stopped. Run the same command to go on.", lack));
  }

  async function update() {
    const count = state.model.saved;
    fill(saved, count === null ? "is saved whenever you pause" : `was saved with ${counted(count, "label")}`);
    found = (await ask("progress")) ?? found; // The plot outlives the server.
    if (!found) return;
    const last = found.points.at(-1);
    fill(
      curve,
      last ? [
        h(
          "figcaption", {}, h("b", {}, percent(last.value)),
          ` with a 95% interval of ${percent(last.low)} to ${percent(last.high)}, from ${counted(last.rows, "label")}`,
        ),
        chart(found.points, curve.clientWidth, measure),
      ] : notice("It appears once 20 of those have labels, of classes with more than one text."),
      found.warnings.map((warning) => h("p", { class: "caution" }, warning)),
    );
  }

  const element = h(
    "div", { class: "page narrow" },
    heading(measure, "Measured on the texts drawn at random and your file's own labels, each held out in turn."),
    curve,
    heading(
      "Your files", h("code", {}, state.paths.labels), " has every label so far, and ",
      h("code", {}, state.paths.model), " ", saved, ".",
    ),
    button,
    h("pre", {}, state.commands.join("\n")),
  );
  return { element, update };
}
