// What has left this device, what it cost, and what each opt-in method would add.

import { get, post } from "../api.js";
import { inBrowser } from "../backend.js";
import { count, html, number, prose } from "../dom.js";
import {
  ask,
  badge,
  button,
  field,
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
import { consent, node, redraw } from "../state.js";

const READY =
  "From now on they join the open round, masked, without waiting a day. Later changes follow within a week.";

const OPTIONS = {
  tips: "Publish tips, and gather those of others",
  relay: "Carry and store messages for others",
  live: "Answer neighbours' questions",
  proposals: "Propose, anonymously, the titles that the catalogue lacks",
  spread: "Publish at a random time within this many seconds",
  hold: "The same for proposals and for a single sync",
  level: "How many times the noise is applied",
};

export const readyButton = () =>
  primary("My ratings are ready", async () => {
    if (!(await ask("Are your ratings in?", [READY], "Yes, contribute"))) return;
    const { done } = await post("sync", { ready: true }).finally(redraw);
    toast(done.join(" ") || "Your ratings will join the next round.");
  });

export const agreeButton = () =>
  primary("Read the new terms", () => consent("agree", {}, "Agree to the new terms?", "Agree").then(redraw));

function budget({ epsilon, epsilon_spent: spent, epsilon_two_seats: againstTwo, delta, unit }) {
  const whose = unit === "member" ? "all your ratings together" : "the title that has cost most";
  const what = unit === "member" ? "you" : "any one title";
  const limit = spent > epsilon ? "this was spent under earlier, weaker terms" : `it never passes ${epsilon}`;
  return panel(
    "Budget spent",
    html("p.amount", `ε = ${spent.toFixed(2)}`, html("small", ` of ${epsilon}`)),
    html("progress", { max: epsilon, value: spent, "aria-label": "Budget spent" }),
    note(
      `For ${whose}, over all rounds (δ = ${delta.toExponential()}). ε bounds what the sums can reveal of ${what}: lower is more private, and ${limit}.`,
    ),
    againstTwo > 0 && note(`Against two trustees who collude, that is ε = ${againstTwo.toFixed(2)}.`),
  );
}

function sent({ contributions, disclosed }) {
  const contribution = ({ round, time, bytes, ratings, budget }) =>
    line(
      `Round ${round}`,
      `${time} · ${number(bytes)} masked bytes, covering ${ratings === null ? "all your ratings" : count(ratings, "rating")}`,
      badge(`Budget ${budget}`, { released: "good", reserved: "warm" }[budget]),
    );
  const waiting = node.community && !node.community.ready;
  return panel(
    "What left this device",
    contributions.length
      ? paged(contributions, contribution)
      : html("p", "No contribution has left this device."),
    Object.entries(disclosed).map(([name, lines]) =>
      html(
        "details",
        html("summary", `Disclosed by ${name}, outside that budget`),
        paged(lines, (text) => html("li.line", text)),
      ),
    ),
    node.community &&
      note("Members also see your id, the name that you gave, and any titles that you proposed."),
    waiting && [
      note("Your first contribution waits a day, so that you can finish rating."),
      row(readyButton()),
    ],
  );
}

function optionField([name, value]) {
  const words = OPTIONS[name] ?? name;
  if (typeof value === "boolean") return tick(words, { name, checked: value });
  return field(
    words,
    html("input", { name, value, type: typeof value === "string" ? "text" : "number", step: "any" }),
  );
}

function typed(options, values) {
  const read = (name, before) => {
    if (typeof before === "boolean") return name in values;
    if (typeof before === "string") return values[name];
    return values[name] === "" ? null : Number(values[name]);
  };
  return Object.fromEntries(Object.entries(options).map(([name, before]) => [name, read(name, before)]));
}

function method({ name, allowed, on, paused, options, disclosure }) {
  const share = async (chosen) => {
    if (await consent("share", { method: name, options: chosen }, `Turn on ${name}?`, "Agree and turn on"))
      redraw();
  };
  const unshare = async () => {
    await post("unshare", { method: name });
    toast(`${name} is off. The next sync withdraws what it can; others keep what they have seen.`);
    redraw();
  };
  const state = paused
    ? badge("Paused", "warm")
    : allowed && on
      ? badge("On", "good")
      : badge(!allowed ? "Not offered here" : inBrowser ? "Needs a computer" : "Off");
  const fields = Object.entries(options).map(optionField);
  return html(
    "section.panel",
    { "aria-label": name },
    html("div.spread", html("h3", name), state),
    note(prose(disclosure)),
    on &&
      allowed &&
      fields.length > 0 &&
      html(
        "details",
        html("summary", "Options"),
        form("Review these options", (values) => share(typed(options, values)), fields),
      ),
    (on || (allowed && !inBrowser)) &&
      row(paused && agreeButton(), on ? button("Turn off", unshare) : button("Turn on", () => share({}))),
  );
}

export async function privacy() {
  const [report, methods, terms] = await Promise.all([
    get("privacy"),
    get("methods"),
    node.community && get("terms"),
  ]);
  return [
    heading("Privacy", "By default, all that leaves this device is a masked share of a noisy sum."),
    html("div.columns", budget(report), sent(report)),
    terms &&
      html(
        "details",
        html("summary", "The community's terms"),
        terms.paragraphs.map((text) => html("p", prose(text))),
      ),
    html(
      "div",
      html("h2", "Sharing more is up to you"),
      note("Each of these methods discloses more, outside that budget. None runs unless you turn it on."),
    ),
    html("div.columns", methods.map(method)),
  ];
}
