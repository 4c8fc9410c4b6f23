// Where things stand, what is awaited, and backing up or leaving.

import { download, post } from "../api.js";
import { inBrowser } from "../backend.js";
import { capital, count, html, number, prose } from "../dom.js";
import {
  ask,
  button,
  field,
  figures,
  form,
  heading,
  line,
  link,
  note,
  panel,
  problem,
  row,
  toast,
} from "../parts.js";
import { go, node, redraw, sparingRounds } from "../state.js";
import { agreeButton, readyButton } from "./privacy.js";

const SERVERS = { ledger: "Your Ethereum node's URL", ipfs: "Your IPFS node's API URL" };

export const serverField = (name, attributes) =>
  field(SERVERS[name], html("input", { name, autocomplete: "off", spellcheck: "false", ...attributes }));

async function switchServers(urls) {
  await post("servers", Object.fromEntries(Object.entries(urls).filter(([, url]) => url)));
  toast("Your nodes are set.");
  redraw();
}

async function sync(address) {
  const { done, problems } = await post("sync", { [inBrowser ? "proxy" : "address"]: address }).finally(redraw);
  toast(problems.length ? new Error(problems.join(" ")) : done.join(" ") || "Up to date.");
}

/** The page's way to take the step that the node suggests. */
function nextStep({ who, step }) {
  if (who !== "you") return null;
  if (step === "agree") return agreeButton();
  if (step === "resume") return button("Go on without them", () => post("resume").then(redraw));
  if (step === "ready") return readyButton();
  return step === "sync" ? button("Sync now", sync) : link("organise", "Organise");
}

const BACKED_UP = "likemind ratings at the last backup";
const RATINGS_WORTH_A_BACKUP = 10;

async function backup() {
  const words = [
    "Nothing opens the backup but this key. Write it down, away from this device.",
    await post("backup-key"),
    "It is the same for every backup from here.",
  ];
  if (!(await ask("Your backup key", words, "I have written it down"))) return;
  await download("POST", "backup", `likemind-${new Date().toISOString().slice(0, 10)}.backup`);
  if (inBrowser) postponeBackup();
}

function postponeBackup() {
  localStorage.setItem(BACKED_UP, node.status.ratings);
  document.querySelector("#notices .backup")?.remove();
}

function backupNotice() {
  const since = node.status.ratings - Number(localStorage.getItem(BACKED_UP));
  if (!node.community || since < RATINGS_WORTH_A_BACKUP) return null;
  const risk = node.mayBeErased
    ? "This browser may erase your ratings, and a private window always does."
    : "Your ratings are on this device only.";
  return html("div.notice.backup", html("p", risk), row(button("Back up", backup), button("Later", postponeBackup)));
}

function inviteNotice() {
  const dismiss = () => {
    node.invite = "";
    redraw();
  };
  const words = `You are in ${node.status.community} already. To use that invite for another, leave this one first.`;
  return node.invite && node.community && html("div.notice", html("p", words), button("OK", dismiss));
}

/** What every view shows: that sharing has stopped until the member decides, or that a backup is due. */
export function notices() {
  const paused = node.status.awaiting
    .filter(({ step }) => step === "agree")
    .map(({ what }) =>
      html("div.notice.warm", html("p", `Sharing is paused. It needs your ${what}.`), agreeButton()),
    );
  return [paused, inviteNotice(), inBrowser && backupNotice()];
}

async function leave() {
  const force = node.community.leaving;
  const warning = force
    ? "The host has not heard that you are leaving, and may go on listing you."
    : "Your ratings stay here, and so does the budget that they have spent. Coming back needs an invite.";
  if (!(await ask(`Leave ${node.status.community}?`, [warning], "Leave"))) return;
  const left = await sparingRounds("leave", { force });
  if (left === null) return;
  toast(
    left
      ? "You have left. Your ratings are still here."
      : "Sharing has stopped. The host is away, and will be told later.",
  );
  go("community");
}

async function verify({ head }) {
  const { faults, entries } = await post("verify", { head: head || null });
  if (faults.length) throw new Error(faults.join(" "));
  toast(`All is well: ${number(entries)} entries were checked.`);
}

function syncing({ address, head, last_sync: last }, servers) {
  const own = Object.keys(SERVERS).filter((name) => servers[name]);
  const folded = (title, ...content) => html("details", html("summary", title), content);
  const newAddress = html("input", { name: "address", required: true, placeholder: inBrowser ? "https://" : address });
  return panel(
    "Sync",
    note(`It runs by itself while this page is ${inBrowser ? "open" : "served"}. The last one: ${last ?? "never"}.`),
    row(button("Sync now", sync)),
    folded(
      "Check the host's history",
      note("Your head, for others to compare: ", html("code", head)),
      form("Verify", verify, field("Another member's head (optional)", html("input", { name: "head" }))),
    ),
    own.length > 0 &&
      folded(
        "Change your nodes",
        form(
          "Use these nodes",
          switchServers,
          own.map((name) => serverField(name, { placeholder: servers[name] })),
        ),
      ),
    !node.organises &&
      !(servers.ledger && servers.ipfs) &&
      folded(
        "The host has moved",
        form("Use this address", (values) => sync(values.address), field("Its new address", newAddress)),
      ),
  );
}

export async function community() {
  const servers = await post("servers");
  const { status } = node;
  const sources = [
    status.starter && "Starter",
    status.rounds_in_model > 0 && count(status.rounds_in_model, "round"),
  ];
  const awaited = [
    status.awaiting.map((each) => line(capital(each.what), `From ${each.who}`, nextStep(each))),
    Object.entries(status.methods).map(([name, lines]) => lines.map((text) => line(name, prose(text)))),
  ].flat(2);
  const me =
    status.member &&
    `You are ${status.member.roles.join(" and ") || "a member"}, known as ${status.member.name} ${status.member.id}.`;
  return [
    heading(status.community, me),
    status.member?.roles.includes("trustee") &&
      note("Your fingerprint, for members to check with you: ", html("code", status.member.fingerprint)),
    status.problems.map(problem),
    figures([
      ["Members", number(status.members)],
      ["Titles", number(status.catalogue)],
      ["Your ratings", number(status.ratings)],
      ["Model", sources.filter(Boolean).join(" + ") || "None yet"],
    ]),
    panel("Waiting for", awaited.length ? html("ul.lines", awaited) : note("Nothing.")),
    html(
      "div.columns",
      syncing(status, servers),
      panel(
        "This device",
        note("A backup holds your ratings and your membership, encrypted with a key that you write down."),
        row(
          button("Download a backup", backup),
          !node.organises &&
            button(node.community.leaving ? "Leave without the host" : "Leave", leave, { class: "danger" }),
        ),
      ),
    ),
  ];
}
