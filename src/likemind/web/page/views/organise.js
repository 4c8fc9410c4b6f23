// The organiser's desk: invites, the catalogue and its proposals, rounds, members and methods.

import { get, post, upload } from "../api.js";
import { capital, count, fill, html, svg } from "../dom.js";
import {
  ask,
  badge,
  button,
  field,
  fileButton,
  form,
  heading,
  line,
  note,
  paged,
  panel,
  primary,
  row,
  tick,
  toast,
} from "../parts.js";
import { node, redraw, sparingRounds } from "../state.js";

const ENDED = ["released", "abandoned", "set aside"];
const PHASES = { keys: "Awaiting keys", closed: "Being checked", acknowledged: "Being released" };
const LOCAL = "The host's address is a loopback one, so this invite works on this computer only.";

const act = (path, body) => () => sparingRounds(path, body).finally(redraw);
const confirmed = (question, warning, yes, work) => async () =>
  (await ask(question, [warning], yes)) && work();

function updated({ added: items, updated: entries, notes }) {
  const change = `Added ${count(items.length, "title")} to the catalogue${entries ? `, and updated ${entries.toLocaleString("en")}` : ""}.`;
  toast([change, ...notes].join(" "));
  redraw();
}

const added = (items) => updated({ added: items, notes: [] });

/** Black on white in either theme, since some cameras read nothing else. */
function qrCode(rows) {
  const dark = rows.flatMap((cells, y) => [...cells].map((cell, x) => (cell === "1" ? `M${x} ${y}h1v1h-1z` : "")));
  const frame = { viewBox: `0 0 ${rows.length} ${rows.length}`, role: "img", "aria-label": "The invite's QR code" };
  return svg("svg.qr", frame, svg("path", { d: dark.join("") }));
}

function invites(emptySeats) {
  const made = html("div.stack", { "aria-live": "polite" });
  const submit = async ({ uses, days, trustee }) => {
    const { invite, local, link, qr } = await post("invite", {
      uses: Number(uses),
      days: Number(days),
      trustee: Boolean(trustee),
    });
    const copy = () => navigator.clipboard.writeText(link ?? invite).then(() => toast("Copied."));
    const cancel = () =>
      post("cancel-invite", { invite }).then(() => fill(made, note("That invite no longer works.")));
    fill(
      made,
      link && qrCode(qr),
      field(
        "Send it privately: whoever has it can join",
        html("textarea.code", { readonly: true, rows: 4, onfocus: ({ target }) => target.select() }, link ?? invite),
      ),
      local && html("div.notice.warm", LOCAL),
      row(button("Copy", copy), button("Cancel this invite", cancel)),
    );
  };
  const whole = (name, value) => html("input", { name, value, type: "number", min: 1, required: true });
  return panel(
    "Invites",
    emptySeats > 0 &&
      note(
        `Rounds start once ${count(emptySeats, "more trustee")} ${emptySeats > 1 ? "have" : "has"} joined.`,
      ),
    form(
      "Make an invite",
      submit,
      html("div.pair", field("People", whole("uses", 1)), field("Days", whole("days", 30))),
      emptySeats > 0 && tick("For a trustee", { name: "trustee" }),
    ),
    made,
  );
}

function catalogue() {
  const submit = ({ titles }) =>
    post("update-catalogue", { items: titles.split("\n").filter((title) => title.trim()) }).then(updated);
  const addFile = (file) =>
    confirmed(
      `Add the titles in ${file.name}?`,
      "Every member sees them, and titles cannot be taken out again. Those that are listed already get the file's facts.",
      "Add",
      () => upload("update-from-file", file).then(updated),
    )();
  return panel(
    `Catalogue · ${count(node.status.catalogue, "title")}`,
    form(
      "Add titles",
      submit,
      field(
        "One title a line",
        html("textarea", { name: "titles", rows: 2, required: true, placeholder: "Past Lives (2023)" }),
      ),
    ),
    row(note("Or from a list or an export:"), fileButton("Choose a file", addFile)),
  );
}

function proposals(waiting) {
  // By number, so that a proposal which arrives meanwhile is not admitted unseen.
  const decisions = (some, all = "") => {
    const numbers = some.map(({ number }) => number);
    return [
      (all ? primary : button)(`Admit${all}`, () => post("admit", { numbers }).then(added)),
      button(`Decline${all}`, act("decline", { numbers })),
    ];
  };
  const proposal = (each) => {
    const { id, title, year, creator } = each.item;
    return line(
      `${title || id}${year ? ` (${year})` : ""}${creator ? ` by ${creator}` : ""}`,
      `From ${each.by ?? "an anonymous member"}`,
      decisions([each]),
    );
  };
  return panel(
    "Proposals",
    waiting.length
      ? [paged(waiting, proposal), waiting.length > 1 && row(decisions(waiting, " all"))]
      : note("No proposals are waiting."),
  );
}

function rounds(all, emptySeats) {
  const live = all.find(({ topic, phase }) => topic === "model" && !ENDED.includes(phase));
  const round = ({ number, topic, phase, contributions, min_batch: least, awaiting }) =>
    line(
      `Round ${number}${topic === "model" ? "" : ` (${topic})`}`,
      `${count(contributions, "contribution")}; needs ${least}${awaiting.length ? `. Waiting for ${awaiting.join(", ")}` : ""}`,
      badge(PHASES[phase] ?? capital(phase), { released: "good", open: "warm" }[phase]),
    );
  const close = confirmed(
    `Close round ${live?.number} now?`,
    "A small sum is noisier, and costs its members the same budget.",
    "Close it",
    act("close-round", { round: live?.number }),
  );
  const abandon = confirmed(
    `Abandon round ${live?.number}?`,
    live?.if_ended ?? "Any contributions must be sent again, and their budget comes back.",
    "Abandon it",
    act("abandon-round", { round: live?.number }),
  );
  return panel(
    "Rounds",
    note("They open and close by themselves, when a sum is worth its budget."),
    paged([...all].reverse(), round),
    row(
      live?.phase === "open" && live.contributions >= live.min_batch && button("Close now", close),
      live
        ? live.phase !== "acknowledged" && button("Abandon", abandon, { class: "danger" })
        : !emptySeats && button("Open a round", act("open-round")),
    ),
  );
}

function members(all, emptySeats) {
  const member = ({ id, name, roles, standing, joined }) => {
    const who = name || "Unnamed";
    const active = standing === "active";
    const revoke = confirmed(
      `Revoke ${who} (${id})?`,
      "They are shut out, and the invite that they came by stops working.",
      "Revoke",
      act("revoke", { member: id }),
    );
    return line(
      who,
      `${id} · joined ${joined.slice(0, 10)}`,
      active ? roles.map((role) => badge(capital(role), "good")) : badge(capital(standing)),
      active &&
        emptySeats > 0 &&
        !roles.includes("trustee") &&
        button("Make a trustee", act("amend", { trustee: id })),
      active && !roles.includes("organiser") && button("Revoke", revoke, { class: "danger" }),
    );
  };
  return panel(`Members · ${node.status.members}`, paged(all, member));
}

function methods(all) {
  const method = ({ name, allowed }) =>
    line(
      name,
      allowed ? "Members may turn it on" : "Not offered",
      allowed
        ? button("Withdraw", act("amend", { disallow: [name] }))
        : button("Offer", act("amend", { allow: { [name]: {} } })),
    );
  return panel("Opt-in methods", html("ul.lines", all.map(method)));
}

export async function organise() {
  const [waiting, held, people, offered, terms] = await Promise.all(
    ["proposals", "rounds", "members", "methods", "terms"].map((path) => get(path)),
  );
  const emptySeats = terms.offer.trustees.filter((holder) => holder === null).length;
  return [
    heading("Organise", "You decide who joins and what the catalogue holds."),
    html("div.columns", invites(emptySeats), catalogue()),
    proposals(waiting),
    html("div.columns", rounds(held, emptySeats), methods(offered)),
    members(people, emptySeats),
  ];
}
