// The member's own ratings, and search.

import { download, get, post } from "../api.js";
import { ratingCard } from "../cards.js";
import { count, fill, html, number, sieve } from "../dom.js";
import {
  ask,
  button,
  empty,
  heading,
  link,
  note,
  paged,
  panel,
  primary,
  row,
  tick,
  toast,
} from "../parts.js";
import { starControl } from "../stars.js";
import { node, redraw } from "../state.js";

const RESULTS = 24;
const OUTSIDE = "Not in the catalogue";

const cards = (items) => paged(items, (item) => ratingCard(item), "ul.cards");

function proposing(outside) {
  const chosen = new Set();
  const choice = (item) =>
    html(
      "li",
      tick(html("bdi", item.label), {
        checked: chosen.has(item.id),
        onchange: ({ target }) => chosen[target.checked ? "add" : "delete"](item.id),
      }),
    );
  async function propose(items) {
    const titles = count(items.length, "title");
    if (
      !(await ask(
        `Propose ${titles}?`,
        ["Every member can see that you proposed them, though not how you rated them."],
        "Propose",
      ))
    )
      return;
    const { sent } = await post("propose", { items });
    toast(
      sent
        ? `Proposed ${titles} to the organiser.`
        : "The host is away, so your proposal goes with the next sync.",
    );
  }
  const ticked = () => (chosen.size ? propose([...chosen]) : toast(new Error("Tick the titles to propose.")));
  return panel(
    "Propose titles for the catalogue",
    note("These ratings count once the organiser adds their titles."),
    paged(outside, choice, "ul.choices"),
    row(
      primary("Propose the ticked titles", ticked),
      button("Propose all", () => propose(outside.map((item) => item.id))),
    ),
  );
}

export async function ratings(subject) {
  const [rated, hidden] = await Promise.all([get("ratings"), get("hidden")]);
  if (!rated.length && !hidden.length) {
    return [
      heading("My ratings"),
      empty("No ratings yet", note("Import your history, or rate a few titles."), link("add", "Add ratings")),
    ];
  }
  const outside = node.community ? rated.filter((item) => !item.listed) : [];
  const shelves = [
    ["Rated", rated, cards],
    [OUTSIDE, outside, proposing],
    ["Hidden or seen", hidden, cards],
  ].filter(([, items]) => items.length);
  const list = html("div.stack");
  let fits = () => true;
  const filter = sieve("Filter my ratings", (test) => {
    fits = test;
    draw();
  });
  const tabs = shelves.map(([name, items], place) =>
    button(`${name} · ${number(items.length)}`, () => draw(place)),
  );
  let current = Math.max(
    0,
    shelves.findIndex(([name]) => subject?.outside && name === OUTSIDE),
  );
  function draw(place = current) {
    current = place;
    tabs.forEach((tab, each) => (tab.ariaPressed = String(each === place)));
    const [, items, show] = shelves[place];
    const found = items.filter((item) => fits(item.label));
    fill(list, found.length ? show(found) : note("None of these matches."));
  }
  draw();
  return [
    heading("My ratings", "The best first. Change one, and your picks follow at once."),
    html(
      "div.spread",
      html("div.row.tabs", tabs),
      row(
        filter,
        node.community && link("matches", "Matches"),
        button("Export", () => download("GET", "export", "likemind-ratings.csv")),
      ),
    ),
    list,
  ];
}

export async function search(subject) {
  const text = subject?.text?.trim();
  if (!text) return heading("Search", "Type part of a title, or an id.");
  const found = await get("search", { text, n: RESULTS });
  const rateAnyway = async (rating) => {
    const rated = await post("rate", { item: text, rating, new: true, typed: true });
    toast(`Rated ${rated.label}.${rated.listed ? "" : " You can propose it under My ratings."}`, () =>
      post("undo", { item: rated.id }).then(redraw),
    );
    redraw();
  };
  const missing = [
    note("Not here? Type its title and year, as in “Past Lives (2023)”, and rate it all the same."),
    starControl(text, null, rateAnyway),
  ];
  return [
    heading(["Results for “", html("bdi", text), "”"]),
    found.length > 0 && cards(found),
    found.length
      ? html("details", html("summary", "It is not among these"), missing)
      : empty("Nothing found", missing),
  ];
}
