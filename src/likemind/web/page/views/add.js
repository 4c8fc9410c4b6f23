// Getting ratings in: an export with its report, doubtful matches, and ten titles to start with.

import { get, post, upload } from "../api.js";
import { liveList, ratingCard } from "../cards.js";
import { count, fill, html, icon, number } from "../dom.js";
import {
  busy,
  button,
  field,
  figures,
  fileButton,
  heading,
  line,
  link,
  note,
  paged,
  panel,
  problem,
  row,
  tick,
} from "../parts.js";
import { go, node } from "../state.js";
import { doubts } from "./matches.js";

const TO_START = 10;

function report(found, undo) {
  const sections = [
    ["Could not be read", found.rejected],
    ["Doubtful matches", found.doubtful],
    ["Matched loosely; check these under Matches", found.loose],
    ["Not in the catalogue; they count once it has them", node.community ? found.unmatched : []],
    ["Older than your own rating, which stands", found.outdated],
    ["Replaced by a later row", found.repeats],
    ["Episodes and seasons, set aside", found.episodes],
    ["Skipped, having no rating", found.unrated],
  ];
  const totals = {
    New: found.added,
    Changed: found.changed,
    "As before": found.unchanged,
    "Seen, not rated": found.seen,
    "On your watchlist": found.wanted,
  };
  if (node.community) totals["In the catalogue"] = found.matched;
  return panel(
    `Read ${count(found.ratings, "rating")} (${found.service})`,
    figures(
      Object.entries(totals)
        .filter(([, value]) => value)
        .map(([name, value]) => [name, number(value)]),
    ),
    found.plays > 0 &&
      note(
        `Skipped ${count(found.plays, "play")}. To rate by play count, tick that under Options and drop the file again.`,
      ),
    sections.map(
      ([title, notes]) =>
        notes.length > 0 &&
        html(
          "details",
          html("summary", `${title}: ${number(notes.length)}`),
          paged(notes, ({ where, text }) => line(text, where)),
        ),
    ),
    row(
      node.community ? link("picks", "See my picks") : link("join", "Join a community"),
      node.community &&
        found.unmatched.length > 0 &&
        button("Propose what is missing", () => go("ratings", { outside: true })),
      found.loose.length > 0 && link("matches", "Check the matches"),
      found.added + found.changed > 0 && button("Undo this import", undo),
    ),
  );
}

function dropZone(imported) {
  const options = html(
    "form.columns",
    { onsubmit: (event) => event.preventDefault() },
    field("Scale of a plain table", html("input", { name: "scale", placeholder: "1:10" })),
    field("Profile, if the file has several", html("input", { name: "profile" })),
    tick("Turn play counts into ratings", { name: "plays", value: "true" }),
    tick("Titles without a rating are my watchlist", { name: "watchlist", value: "true" }),
  );
  const details = html("details", html("summary", "Options"), options);
  const outcome = html("div", { "aria-live": "polite" });
  async function undo() {
    await post("undo", { act: "import" });
    fill(outcome, note("The import is undone."));
    await imported();
  }
  async function take(file) {
    fill(outcome, note(`Reading ${file.name}…`));
    try {
      const found = await upload("import", file, Object.fromEntries(new FormData(options)));
      fill(outcome, report(found, undo));
    } catch (error) {
      const parts = error.parts ?? [{ text: error.message }];
      const worded = parts.map(({ text, parameter }) => (parameter ? `“${parameter}” under Options` : text));
      details.open ||= parts.some(({ parameter }) => parameter);
      fill(outcome, problem(worded.join("")));
    }
    await imported();
  }
  const zone = html(
    "div.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: ({ dataTransfer: { files } }) => {
        zone.classList.remove("over");
        if (files.length) busy(zone, () => take(files[0]));
      },
    },
    icon("upload"),
    html("h2", "Drop an export here"),
    note(
      "Letterboxd, IMDb, Goodreads, Trakt, MyAnimeList and others, or a plain table. It is read on this device.",
    ),
    fileButton("Choose a file", take),
  );
  return [zone, details, outcome];
}

async function starters() {
  const rated = new Set();
  const progress = html("progress", { max: TO_START, value: 0, "aria-label": "Titles rated" });
  const tally = note(`0 of ${TO_START} rated`);
  const changed = (item) => {
    rated[item.stars === null ? "delete" : "add"](item.id);
    progress.value = rated.size;
    fill(tally, rated.size < TO_START ? `${rated.size} of ${TO_START} rated` : `${rated.size} rated`);
  };
  const offered = new Set();
  const [list, reload] = await liveList(async () => {
    const found = (await get("well-known", { n: offered.size + TO_START })).filter(
      (pick) => !offered.has(pick.id),
    );
    const fresh = found.slice(0, TO_START);
    fresh.forEach((pick) => offered.add(pick.id));
    if (!fresh.length) return note("That is every title in the catalogue.");
    return html(
      "ul.cards",
      fresh.map((pick) => ratingCard({ ...pick, stars: null, listed: true }, changed)),
    );
  });
  const others = () => reload().then(() => list.querySelector(".card")?.focus());
  return [
    html(
      "div.spread",
      html("div", html("h2", "Or rate ten well-known titles"), note("Pass over any that you do not know.")),
      row(progress, tally),
    ),
    list,
    row(html("a.button.primary", { href: "#/picks" }, "Show my picks"), button("Show ten others", others)),
  ];
}

export async function add() {
  const [rest, reload] = await liveList(async (reload) => [
    await doubts(reload),
    node.status.catalogue > 0 && (await starters()),
  ]);
  return [
    heading("Add ratings", "A few are enough to start. More make the picks sharper."),
    dropZone(reload),
    rest,
  ];
}
