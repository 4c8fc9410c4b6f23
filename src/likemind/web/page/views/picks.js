// Picks, more like this, and the watchlist.

import { get, post } from "../api.js";
import { liveList, pickCard, ratingCard, watchlistCard } from "../cards.js";
import { count, html } from "../dom.js";
import { button, empty, field, heading, link, note, paged, problem, toast } from "../parts.js";
import { node } from "../state.js";

const AT_A_TIME = 12;
const MOST_RANKED = 10_000;
const ENOUGH_RATINGS = 5;
// These outlast the view, so that a look at another does not reset them.
const filters = { genre: "", first_year: "", last_year: "", variety: "0", method: "", discover: "" };

function noCatalogue() {
  const cure = node.organises
    ? link("organise", "Add titles")
    : note("Picks start when the organiser adds some.");
  return empty("The catalogue has no titles yet", cure);
}

function filterBar(genres, methods, changed) {
  const select = (name, any, values) => {
    if (!values.includes(filters[name])) filters[name] = "";
    const options = values.map((value) =>
      html("option", { value, selected: value === filters[name] }, value),
    );
    return html("select", { name }, html("option", { value: "" }, any), options);
  };
  const input = (name, attributes) => html("input", { name, value: filters[name], ...attributes });
  const year = { type: "number", min: 0, max: 9999, placeholder: "Any" };
  const onchange = ({ target }) => {
    filters[target.name] = target.value;
    changed().catch(toast);
  };
  const [genre, method] = [select("genre", "All genres", genres), select("method", "The usual mix", methods)];
  const kind = html(
    "select",
    { name: "discover" },
    html("option", { value: "" }, "Best bets"),
    html("option", { value: "true", selected: Boolean(filters.discover) }, "Discoveries"),
  );
  return html(
    "div.filters",
    { role: "group", "aria-label": "Filters", onchange },
    field("Show", kind),
    genres.length > 0 && field("Genre", genre),
    field("From year", input("first_year", year)),
    field("To year", input("last_year", year)),
    field("Variety", input("variety", { type: "range", min: 0, max: 1, step: 0.25 })),
    methods.length > 0 && field("Method", method),
  );
}

function basis({ source }) {
  if (source === "catalogue")
    return "Too few members have rated these, so they follow from public facts and your own ratings.";
  return (
    source === "popular" && "These are widely liked. They become personal as you and the community rate more."
  );
}

export async function picks() {
  const { catalogue, community, ratings, methods } = node.status;
  if (!catalogue) return [heading("Your picks"), noCatalogue()];
  const sharing = Object.keys(methods).length ? (await get("privacy")).sharing : [];
  const bar = filterBar(await get("genres"), sharing, () => reload());
  let n = AT_A_TIME;
  const [list, reload] = await liveList(async (reload) => {
    const found = await get("recommend", { n, ...filters, ...(filters.discover && { variety: 0, method: "" }) }).catch((error) => error);
    if (found instanceof Error) return problem(found.message);
    if (!found.length)
      return empty(
        "Nothing is left to pick",
        note("You have rated, seen or hidden all that fits the filters."),
      );
    const cards = html(
      "ul.cards",
      found.map((pick) => pickCard(pick, reload)),
    );
    const more = async () => {
      n += AT_A_TIME;
      await reload();
      list.querySelectorAll(".card")[found.length]?.focus();
    };
    return [
      basis(found[0]) && note(basis(found[0])),
      cards,
      found.length === n && button("Show more", more, { class: "more" }),
    ];
  });
  return [
    heading("Your picks", `From ${count(catalogue, "title")} in ${community}, worked out on this device.`),
    ratings < ENOUGH_RATINGS &&
      html(
        "div.notice",
        html("p", "Rate a few titles, or import your history, to make these yours."),
        link("add", "Add ratings"),
      ),
    bar,
    list,
  ];
}

export async function similar({ id, label }) {
  const [list] = await liveList(async (reload) => {
    const found = await get("similar", { item: id, n: AT_A_TIME });
    return found.length
      ? html(
          "ul.cards",
          found.map((pick) => pickCard(pick, reload, true)),
        )
      : empty("Nothing is left to pick");
  });
  return [heading(["More like ", html("bdi", label)], "Without what you have rated, seen or hidden."), list];
}

export async function ranked() {
  const [list] = await liveList(async (reload) => {
    const wanted = await get("watchlist");
    if (!wanted.length) {
      return empty(
        "Your watchlist is empty",
        note("Bookmark titles in your picks or in a search, or import a watchlist."),
        link("picks", "See my picks"),
      );
    }
    const n = Math.min(wanted.length, MOST_RANKED);
    const found = node.status.catalogue ? await get("recommend", { n, watchlist: true }) : [];
    const ids = new Set(found.map((pick) => pick.id));
    const rest = wanted.filter((item) => !ids.has(item.id));
    return [
      paged(found, (pick) => watchlistCard(pick, reload), "ol.cards"),
      rest.length > 0 && [
        found.length > 0 && html("h2", "Also on your list"),
        paged(rest, (item) => ratingCard(item), "ul.cards"),
      ],
    ];
  });
  return [heading("Watchlist", "Cannot decide? The best fit for you comes first."), list];
}
