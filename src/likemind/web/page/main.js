// Starts the page: its navigation, and the view that the address names.

import { inBrowser, retry, takeToken } from "./backend.js";
import { fill, html, icon, prose } from "./dom.js";
import { button, empty, note } from "./parts.js";
import { go, node, refresh, takeInvite } from "./state.js";
import { add } from "./views/add.js";
import { community, notices } from "./views/community.js";
import { join } from "./views/join.js";
import { matches } from "./views/matches.js";
import { organise } from "./views/organise.js";
import { picks, ranked, similar } from "./views/picks.js";
import { privacy } from "./views/privacy.js";
import { ratings, search } from "./views/ratings.js";
import { taste } from "./views/taste.js";

const TABS_ON_A_PHONE = 4;
const TYPING_MILLISECONDS = 150;
const REFRESH_MILLISECONDS = 30_000;
const FIRST_VISIT = "The first visit downloads it to this device, which can take a minute.";

const joined = () => Boolean(node.community);
const always = () => true;
const VIEWS = {
  join: { draw: join, label: "Join", icon: "community", available: () => !joined() },
  picks: { draw: picks, label: "Picks", available: joined },
  add: { draw: add, label: "Add ratings", available: always },
  ratings: { draw: ratings, label: "My ratings", available: always },
  watchlist: { draw: ranked, label: "Watchlist", available: always },
  taste: { draw: taste, label: "Taste", available: joined },
  privacy: { draw: privacy, label: "Privacy", available: always },
  community: { draw: community, label: "Community", available: joined },
  organise: { draw: organise, label: "Organise", available: () => node.organises },
  matches: { draw: matches, available: joined },
  search: { draw: search, available: joined },
  similar: { draw: similar, available: () => joined() && history.state?.id },
};

const [main, nav, searchForm] = ["main", "nav", "#search"].map((selector) =>
  document.querySelector(selector),
);
const searchBox = searchForm.querySelector("input");
let latest = 0;

/** The Community view says what it is. */
function needsTheMember() {
  const { problems, awaiting } = node.status;
  return problems.length > 0 || awaiting.some(({ who }) => who === "you");
}

function drawFrame(current) {
  const tabs = Object.entries(VIEWS)
    .filter(([, view]) => view.label && view.available())
    .map(([name, view]) =>
      html(
        "a",
        { href: `#/${name}`, "aria-current": name === current && "page" },
        icon(view.icon ?? name),
        view.label,
        name === "community" && needsTheMember() && html("span.dot", { "aria-hidden": "true" }),
      ),
    );
  const more = html("button", { "aria-expanded": "false" }, icon("more"), "More");
  more.addEventListener("click", () => (more.ariaExpanded = String(more.ariaExpanded === "false")));
  fill(
    nav,
    tabs.slice(0, TABS_ON_A_PHONE),
    tabs.length > TABS_ON_A_PHONE && more,
    tabs.slice(TABS_ON_A_PHONE),
  ).hidden = false;
  searchForm.hidden = !joined();
  if (current !== "search") searchBox.value = "";
}

function failed(error) {
  if (error.status === 401) {
    return empty(
      "This page is locked",
      note(prose("Open the whole link that `likemind serve` printed: it holds the key.")),
    );
  }
  return empty("That did not work", note(prose(error.message)), button("Try again", retry));
}

async function show(moved) {
  takeToken();
  const turn = ++latest;
  let name = location.hash.slice(2);
  let content;
  main.ariaBusy = "true";
  if (inBrowser && turn === 1) fill(main, empty("Starting Likemind", html("progress"), note(FIRST_VISIT)));
  try {
    // Search runs at every keystroke, and needs no news.
    if (name !== "search" || !node.status) await refresh();
    takeInvite();
    if (!(Object.hasOwn(VIEWS, name) && VIEWS[name].available())) name = joined() ? "picks" : "join";
    if (turn !== latest) return;
    drawFrame(name);
    content = await VIEWS[name].draw(history.state);
    if (turn === latest) fill(document.getElementById("notices"), notices());
  } catch (error) {
    content = failed(error);
  }
  if (turn !== latest) return;
  fill(main, content).ariaBusy = null;
  main.dataset.view = name;
  document.title = [VIEWS[name]?.label, "Likemind"].filter(Boolean).join(" · ");
  if (moved) scrollTo(0, 0);
  const typing = name === "search" && document.activeElement === searchBox;
  if (turn > 1 && !typing) main.focus({ preventScroll: true });
}

function listen() {
  let typed;
  const find = () => go("search", { text: searchBox.value });
  searchBox.addEventListener("input", () => {
    clearTimeout(typed);
    typed = setTimeout(find, TYPING_MILLISECONDS);
  });
  searchForm.addEventListener("submit", (event) => {
    event.preventDefault();
    clearTimeout(typed);
    find();
  });
  document.getElementById("skip").addEventListener("click", () => main.focus());
  addEventListener("keydown", (event) => {
    if (event.target.matches("input, textarea, select")) return;
    if (event.key === "z" && (event.ctrlKey || event.metaKey))
      document.querySelector("#toast [aria-keyshortcuts]")?.click();
    if (event.key !== "/") return;
    event.preventDefault();
    searchBox.focus();
  });
  addEventListener("popstate", () => {
    // An offer to undo belongs to the view that made it.
    document.querySelector("#toast > :has([aria-keyshortcuts])")?.remove();
    show(true);
  });
  addEventListener("redraw", () => show(false));
  addEventListener("news", updateNotices);
  // A file dropped beside its target would otherwise replace the page.
  for (const name of ["dragover", "drop"]) {
    addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  }
}

async function updateNotices() {
  const shelf = document.getElementById("notices");
  if (document.hidden || shelf.contains(document.activeElement)) return;
  await refresh().then(
    () => fill(shelf, notices()),
    () => {},
  );
}

listen();
show(true);
setInterval(updateNotices, REFRESH_MILLISECONDS);
