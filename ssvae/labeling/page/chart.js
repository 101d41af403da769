import { h, number, percent } from "./dom.js";

const HEIGHT = 260, LEFT = 44, RIGHT = 20, TOP = 12, BOTTOM = 44;

/** The accuracy and its interval, against the number of labels. */
export function chart(points, width, measure) {
  const step = roundStep(points.at(-1).labels / (width < 500 ? 3 : 6));
  const most = step * Math.ceil(points.at(-1).labels / step);
  const floor = Math.min(Math.floor(10 * Math.min(...points.map((point) => point.low))), 8);
  const x = (labels) => LEFT + ((width - LEFT - RIGHT) * labels) / most;
  const y = (share) => TOP + ((HEIGHT - TOP - BOTTOM) * (10 - 10 * share)) / (10 - floor);
  const along = (name) => points.map((point) => `${x(point.labels)},${y(point[name])}`);
  const steps = (count) => Array.from({ length: count + 1 }, (_, at) => at);
  const { labels, value, low, high } = points.at(-1);
  return h(
    "svg", { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": `${measure} against labels` },
    steps(10 - floor).map((at) => 1 - at / 10).map((share) => [
      h("line", { class: "grid", x1: LEFT, x2: width - RIGHT, y1: y(share), y2: y(share) }),
      h("text", { x: LEFT - 8, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    ]),
    steps(most / step).map((at) =>
      h("text", { x: x(at * step), y: HEIGHT - BOTTOM + 18, "text-anchor": "middle" }, number(at * step))),
    h("text", { x: x(most / 2), y: HEIGHT - 6, "text-anchor": "middle" }, "labels"),
    h("polygon", { points: [...along("high"), ...along("low").reverse()].join(" ") }),
    h("polyline", { points: along("value").join(" ") }),
    h("line", { x1: x(labels), x2: x(labels), y1: y(low), y2: y(high) }),
    h("circle", { cx: x(labels), cy: y(value), r: 4 }),
  );
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return [1, 2, 5, 10].map((each) => each * power).find((each) => each >= least);
}
