// Which of the catalogue's titles each of the member's own is: offers to settle, and matches to correct.

import { get, post } from "../api.js";
import { liveList } from "../cards.js";
import { count, fill, html, sieve } from "../dom.js";
import { button, form, heading, line, note, paged, panel, row, toast } from "../parts.js";

const RESULTS = 6;
const HOW = { loose: "a close title", title: "its title", id: "its id", chosen: "your choice" };

/** The answers stay, so that a slip can be put right. */
function answers(item, candidates, none, changed) {
  const buttons = [...candidates, { id: null, label: none }].map(({ id, label }, place) =>
    button(html("bdi", label), async () => {
      await post("match", { item: item.id, to: id });
      buttons.forEach((answer, each) => (answer.ariaPressed = String(each === place)));
      toast(id === null ? `${item.label} is kept as a title of its own.` : `${item.label} is now ${label}.`);
      await changed?.();
    }),
  );
  return buttons;
}

const doubt = ({ item, candidates }) =>
  line(item.label, null, answers(item, candidates, candidates.length > 1 ? "None of these" : "Not this"));

export async function doubts(changed) {
  const open = await get("doubts");
  const settle = (choices) => async () => {
    await post("match-all", { choices: Object.fromEntries(choices) });
    toast(`Settled ${count(choices.length, "title")}.`, () => post("undo", { act: "match" }).then(changed));
    await changed();
  };
  // Those that were answered one by one are no longer in doubt.
  const remaining = (choose) => async () => settle((await get("doubts")).flatMap(choose))();
  return (
    open.length > 0 &&
    panel(
      "Is it one of these?",
      note("These looked close to a title in the catalogue, but not close enough to assume."),
      paged(open, doubt),
      open.length > 1 &&
        row(
          open.some(({ likely }) => likely) &&
            button(
              "Accept the likely ones",
              remaining(({ item, candidates, likely }) => (likely ? [[item.id, candidates[0].id]] : [])),
            ),
          button(
            "None of the rest fit",
            remaining(({ item }) => [[item.id, null]]),
          ),
        ),
    )
  );
}

/** Lets the member find the right title for one of theirs. */
function correction(item, changed) {
  const found = html("div.row");
  const find = async ({ text }) => {
    const listed = (await get("search", { text, n: RESULTS })).filter((each) => each.listed);
    fill(found, answers(item, listed, "Not in the catalogue", changed));
  };
  const label = `The right title for ${item.label}`;
  const text = html("input", { name: "text", value: item.title, "aria-label": label });
  const ontoggle = ({ target }) => target.open && find({ text: text.value }).catch(toast);
  return html("details", { ontoggle }, html("summary", "Correct"), form("Find", find, text), found);
}

export async function matches() {
  const [list] = await liveList(async (reload) => {
    const unlisted = (await get("ratings")).filter((item) => !item.listed).map((item) => ({ item }));
    const all = [...(await get("matches")), ...unlisted];
    const shown = html("div.stack");
    const draw = (fits = () => true) =>
      fill(
        shown,
        paged(
          all.filter(({ item, to }) => fits(`${item.label} ${to?.label ?? ""}`)),
          ({ item, to, how }) =>
            line(
              item.label,
              to ? [html("bdi", to.label), `, by ${HOW[how]}`] : "Not in the catalogue",
              correction(item, reload),
            ),
        ),
      );
    draw();
    return [
      await doubts(reload),
      panel("Your titles, and what each is taken to be", sieve("Filter the matches", draw), shown),
    ];
  });
  return [heading("Matches", "Those that are least certain come first."), list];
}
