// Strings only ever become text nodes, and the page's policy makes any other way an error.

const SVG_TAGS = new Set(["svg", "line", "polyline", "polygon", "circle", "text"]);

/** An element. `onclick` and the like are listeners; false and null are left out everywhere. */
export function h(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isThere(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isThere));
  return element;
}

const isThere = (value) => value !== false && value != null;

/** A form whose submission stays on the page. */
export function form(attributes, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { ...attributes, onsubmit }, children);
}

/** A box for a name or a query, in any script. */
export const textBox = (label, attributes = {}) =>
  h("input", {
    type: "text", dir: "auto", autocomplete: "off", autocapitalize: "off", spellcheck: "false",
    "aria-label": label, placeholder: label, ...attributes,
  });

export const heading = (title, ...about) =>
  h("div", { class: "heading" }, h("h1", {}, title), h("p", {}, about));
export const notice = (...words) => h("p", { class: "notice" }, words);
export const chips = (names) =>
  (names.length ? names : ["no class"]).map((name) => h("bdi", { class: "chip" }, name));
export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const byName = new Intl.Collator(undefined, { numeric: true }).compare;
