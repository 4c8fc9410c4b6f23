// An item as a card, with what can be done to it.

import { post } from "./api.js";
import { capital, fill, html, icon, number } from "./dom.js";
import { badge, button, note, toast } from "./parts.js";
import { fromStars, starControl } from "./stars.js";
import { go, node, watchlist } from "./state.js";

const REASONS_SHOWN = 2;
const GENRES_SHOWN = 2;
const SOURCES = {
  model: "Fits your taste",
  popular: "Widely liked",
  catalogue: "From the catalogue; too few members have rated it",
  genres: "Shares a genre",
  unlisted: "Not in the catalogue",
};

/** There are no posters to fetch, so each title gets a colour and its initial. */
function cover(item) {
  const name = item.title || item.id;
  const [initial] = name.replace(/^(the|an?) /i, "").match(/[\p{L}\p{N}]/u) ?? ["·"];
  const element = html("div.cover", { "aria-hidden": "true" }, initial.toUpperCase());
  const hue = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 359, 7);
  element.style.setProperty("--hue", hue);
  return element;
}

function card(item, aside, reason, ...controls) {
  const details = [item.year, item.creator || item.genres?.slice(0, GENRES_SHOWN).join(", ")]
    .filter(Boolean)
    .join(" · ");
  const title = html("div", html("h3", { dir: "auto" }, item.title || item.id), details && note(details));
  return html(
    "li.card",
    { tabindex: -1 },
    cover(item),
    html("div.about", html("div.title", title, aside), reason),
    html("div.controls", controls),
  );
}

const tool = (name, label, item, work) =>
  button(icon(name), work, { class: "tool", title: label, "aria-label": `${label}: ${item.label}` });

function bookmark(item, changed) {
  const keep = tool("watchlist", "Watchlist", item, async () => {
    keep.ariaPressed = String(await watchlist.toggle(item.id));
    return changed?.();
  });
  keep.ariaPressed = String(watchlist.ids.has(item.id));
  return keep;
}

const moreLike = (item) =>
  tool("similar", "More like this", item, () => go("similar", { id: item.id, label: item.label }));

function reasonFor(pick, like) {
  if (like && pick.source === "model") return null;
  if (!(pick.source in SOURCES)) return html("p.reason", `Suggested through ${pick.source}`);
  const likes = pick.because
    .slice(0, REASONS_SHOWN)
    .map((label, place) => [place > 0 && " and ", html("bdi", label)]);
  const because = pick.reason ? [html("bdi", capital(pick.reason)), ", and you liked "] : "Because you liked ";
  return html("p.reason", likes.length ? [because, likes] : SOURCES[pick.source]);
}

function forecast(pick) {
  if (pick.stars === null) return null;
  const text = fromStars(pick.stars).toFixed(1);
  return html(
    "span.forecast",
    { title: `You would rate it about ${text} of ${number(node.scale.high)}` },
    text,
    html("small", "for you"),
  );
}

/** `changed` reloads the list, since every rating changes the picks. */
export function pickCard(pick, changed, like = false) {
  const act = (path, body, message) =>
    post(path, { item: pick.id, ...body }).then(() => {
      toast(message, () => post("undo", { item: pick.id }).then(changed));
      return changed();
    });
  return card(
    pick,
    forecast(pick),
    reasonFor(pick, like),
    starControl(pick.label, null, (rating) =>
      act("rate", { rating }, `Rated ${pick.label}: ${number(rating)}.`),
    ),
    bookmark(pick),
    moreLike(pick),
    tool("hide", "Not interested", pick, () => act("hide", {}, `${pick.label} will not be recommended.`)),
  );
}

export const watchlistCard = (pick, changed) =>
  card(
    pick,
    forecast(pick),
    reasonFor(pick),
    html("span.rank"),
    bookmark(pick, changed),
    pick.source !== "unlisted" && moreLike(pick),
  );

/** An item with the member's own rating, which changes in place. */
export function ratingCard(item, changed = () => {}) {
  const state = html("div.row");
  const controls = html("div.rating");
  const remove = tool("hide", "Remove my rating", item, async () => {
    await change("unrate");
    drawControl();
    element.focus();
    toast(`Removed your rating of ${item.label}.`, undo);
  });
  const unhide = button("Recommend again", () => change("unhide").then(() => element.focus()), {
    class: "small",
  });
  const keep = bookmark(item);
  const element = card(item, null, state, controls, keep, item.listed && moreLike(item), remove);

  function take({ stars, seen, hidden, wanted }) {
    Object.assign(item, { stars, seen, hidden });
    watchlist.ids[wanted ? "add" : "delete"](item.id);
    keep.ariaPressed = String(wanted);
    drawState();
    changed(item);
  }
  async function change(path, body) {
    take(await post(path, { item: item.id, ...body }));
  }
  async function undo() {
    const { items } = await post("undo", { item: item.id });
    take(items.find(({ id }) => id === item.id));
    drawControl();
  }
  async function rate(rating) {
    const before = item.stars;
    await change("rate", { rating });
    if (before !== null) toast(`Changed ${item.label} from ${number(fromStars(before))}.`, undo);
  }
  function drawControl() {
    fill(controls, starControl(item.label, item.stars, rate));
  }
  function drawState() {
    const rated = item.stars !== null;
    const keptOut = item.hidden ? "Not interested" : item.seen && !rated && "Seen";
    remove.hidden = !rated;
    fill(
      state,
      rated && badge(`You gave it ${number(fromStars(item.stars))}`, "warm"),
      node.community && !item.listed && badge("Not in the catalogue"),
      keptOut && [badge(keptOut), !rated && unhide],
    );
  }
  drawControl();
  drawState();
  return element;
}

/** A list that can be loaded again. Only the latest answer is shown, and the keyboard keeps its place. */
export function liveList(load) {
  const element = html("div.stack");
  let latest = 0;
  async function reload() {
    const turn = ++latest;
    const content = await load(reload);
    if (turn !== latest) return;
    const cards = () => [...element.querySelectorAll(".card")];
    const place = cards().findIndex((each) => each.contains(document.activeElement));
    fill(element, content);
    if (place >= 0) (cards()[place] ?? cards().at(-1))?.focus({ preventScroll: true });
  }
  return reload().then(() => [element, reload]);
}
