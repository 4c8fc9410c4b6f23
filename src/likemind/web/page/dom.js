// Builds elements. Strings only ever become text nodes, so a title can never be markup.

const ICONS = {
  picks: "M11 4l2 6 6 2-6 2-2 6-2-6-6-2 6-2zM19 3v4M17 5h4",
  add: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 8v8M8 12h8",
  ratings: "M12 3l2.7 6 6.3.6-4.8 4.4 1.4 6.5-5.6-3.4-5.6 3.4 1.4-6.5L3 9.6 9.3 9z",
  watchlist: "M6 4h12v17l-6-4.5L6 21z",
  taste: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM16 8l-2.5 5.5L8 16l2.5-5.5z",
  privacy: "M12 3l8 3v6c0 4-3 7.5-8 9-5-1.5-8-5-8-9V6zM9 12l2 2 4-4",
  community: "M9 5a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM3 20c0-7 12-7 12 0M16 5c4 0 4 6 0 6M18 15c2 1 3 2.5 3 5",
  organise: "M4 7h16M4 17h16M9 4v6M15 14v6",
  more: "M4 7h16M4 12h16M4 17h16",
  similar: "M9 6a6 6 0 1 0 0 12A6 6 0 0 0 9 6zM15 6a6 6 0 1 0 0 12 6 6 0 0 0 0-12z",
  hide: "M6 6l12 12M18 6L6 18",
  upload: "M12 16V4M7 9l5-5 5 5M4 15v5h16v-5",
};

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

function build(element, classes, parts) {
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, parts);
}

/** `html("p.note", { optional: "attributes" }, ...children)` */
export function html(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

export const number = (value) => value.toLocaleString("en-GB", { maximumFractionDigits: 2 });

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** The node's messages put commands and names between backticks. */
export const prose = (text) => text.split("`").map((part, place) => (place % 2 ? html("code", part) : part));

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** A filter box. `changed` gets a test of a text, which minds neither case nor accents. */
export function sieve(label, changed) {
  const oninput = ({ target }) => {
    const sought = folded(target.value).split(/\s+/);
    changed((text) => sought.every((word) => folded(text).includes(word)));
  };
  return html("input", { type: "search", "aria-label": label, placeholder: "Filter", oninput });
}
