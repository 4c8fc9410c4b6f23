// The controls and containers that every view uses.

import { count, fill, html, icon, prose } from "./dom.js";

const TOAST_MILLISECONDS = 10_000;
const PAGE_LENGTH = 50;
let toastTimer;

export function toast(message, undo) {
  const shelf = document.getElementById("toast");
  const failed = message instanceof Error;
  const dismiss = () => fill(shelf);
  fill(
    shelf,
    html(
      failed ? "div.failed" : "div",
      html("p", failed ? prose(message.message) : message),
      undo && button("Undo", () => undo().then(dismiss), { "aria-keyshortcuts": "Control+Z" }),
      html("button", { "aria-label": "Dismiss", onclick: dismiss }, icon("hide")),
    ),
  );
  clearTimeout(toastTimer);
  if (!failed) toastTimer = setTimeout(dismiss, TOAST_MILLISECONDS);
}

/** Runs `work` once at a time, with `control` marked as busy. Disabling it would lose the keyboard's place. */
export async function busy(control, work, report = toast) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    report(error);
  } finally {
    control.ariaBusy = null;
  }
}

export const button = (label, work, attributes = {}) =>
  html(
    "button",
    { type: "button", ...attributes, onclick: (event) => busy(event.currentTarget, work) },
    label,
  );

export const primary = (label, work) => button(label, work, { class: "primary" });

export const problem = (text) => html("p.problem", { role: "alert" }, prose(text));

/** `submit` gets the fields by name. A failure is shown in the form. */
export function form(label, submit, ...fields) {
  const send = html("button.primary", label);
  const outcome = html("div");
  const onsubmit = (event) => {
    event.preventDefault();
    fill(outcome);
    const values = Object.fromEntries(new FormData(event.target));
    busy(
      send,
      () => submit(values),
      (error) => fill(outcome, problem(error.message)),
    );
  };
  return html("form.stack", { onsubmit }, fields, outcome, html("div", send));
}

export const field = (label, control) => html("label.field", html("span", label), control);

export const tick = (label, attributes) =>
  html("label.tick", html("input", { type: "checkbox", ...attributes }), label);

export const heading = (title, lead) => html("div.heading", html("h1", title), lead && html("p", lead));

export const panel = (title, ...content) => html("section.panel", html("h2", title), content);

export const note = (...text) => html("p.note", text);

export const row = (...controls) => html("div.row", controls);

export const badge = (text, tone) => html(tone ? `span.badge.${tone}` : "span.badge", text);

export const link = (view, label) => html("a.button", { href: `#/${view}` }, label);

export const empty = (title, ...content) => html("div.empty", html("h2", title), content);

export const figures = (pairs) =>
  html(
    "dl.figures",
    pairs.map(([name, value]) => html("div", html("dt", name), html("dd", value))),
  );

/** One line of a list: what it is, a detail, and its controls. */
export const line = (name, detail, ...controls) =>
  html("li.line", html("div", html("strong", name), detail && note(detail)), row(controls));

/** Thousands of rows would freeze the page, so they come a screenful at a time. */
export function paged(items, draw, selector = "ul.lines") {
  const list = html(selector);
  const more = button("", () => extend().querySelector("button, input")?.focus(), { class: "more" });
  let shown = 0;
  function extend() {
    const drawn = items.slice(shown, (shown += PAGE_LENGTH)).map(draw);
    list.append(...drawn);
    fill(more, `Show more (${count(items.length - shown, "other")})`).hidden = shown >= items.length;
    return drawn[0];
  }
  extend();
  return [list, more];
}

export function fileButton(label, take) {
  const input = html("input", { type: "file", hidden: true });
  const control = html("button", { type: "button", onclick: () => input.click() }, label);
  input.addEventListener("change", () => {
    const [file] = input.files;
    if (file) busy(control, () => take(file));
    input.value = "";
  });
  return [control, input];
}

/** Resolves to whether the member said yes. The keyboard starts on the text, not on an answer. */
export function ask(title, paragraphs, yes) {
  return new Promise((resolve) => {
    const dialog = html(
      "dialog",
      { "aria-labelledby": "question" },
      html("h2", { id: "question", tabindex: -1, autofocus: true }, title),
      paragraphs.map((paragraph) => html("p", prose(paragraph))),
      row(
        button("Cancel", () => dialog.close()),
        primary(yes, () => dialog.close("yes")),
      ),
    );
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
    document.body.append(dialog);
    dialog.showModal();
  });
}
