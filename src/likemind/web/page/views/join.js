import { post, upload } from "../api.js";
import { inBrowser } from "../backend.js";
import { count, fill, html, icon } from "../dom.js";
import { field, fileButton, form, note, panel, row, tick, toast } from "../parts.js";
import { consent, go, node } from "../state.js";
import { serverField } from "./community.js";

const PROMISES = [
  ["picks", "Picks that fit you", "They are worked out on this device, and change with every rating."],
  ["privacy", "Your ratings stay with you", "Only a masked share of a noisy sum leaves. It hides any one title, not your overall taste."],
  ["upload", "Bring your history", "Drop in an export from Letterboxd, IMDb, Goodreads and others."],
];

/** A browser can lose its storage, and only the member can say so. Neither answer is chosen for them. */
function beenHereBefore() {
  const answer = (value, label) => tick(label, { type: "radio", name: "returning", value, required: true });
  return html(
    "fieldset.stack",
    html("legend", "Have you been in this community before?"),
    answer("", "No, I am new"),
    answer("yes", "Yes, and I have no backup"),
    note("If you have, saying so keeps your ratings from being counted twice, which would weaken your privacy."),
  );
}

export function join() {
  const servers = html("div.stack", { hidden: true });
  const submit = async ({ invite, name, returning, ...urls }) => {
    const needed = inBrowser ? [] : await post("servers-needed", { invite });
    if (needed.join() !== Object.keys(urls).join()) {
      const why = note(
        "This community does not keep everything at a host, so it needs a node that you trust.",
      );
      const fields = needed.map((server) => serverField(server, { required: true }));
      fill(servers, why, fields).hidden = !needed.length;
      if (needed.length) return servers.querySelector("input").focus();
      urls = {};
    }
    const asked = { invite, name, returning: Boolean(returning), ...urls };
    if (!(await consent("join", asked, null, "Agree and join"))) return;
    node.invite = "";
    go(node.status.ratings ? "picks" : "add");
  };
  const backupKey = html("input", { autocomplete: "off", spellcheck: "false", placeholder: "ABCD-EFGH-…" });
  const restore = async (file) => {
    const { ratings } = await upload("restore", file, { key: backupKey.value });
    toast(`Restored ${count(ratings, "rating")}.`);
    node.invite = "";
    go("ratings");
  };
  return [
    html("div.heading.hero", html("h1", "Good picks from people like you, with your ratings kept at home")),
    html(
      "div.columns",
      panel(
        node.invite ? "You are invited" : "Join a community",
        form(
          "Read the terms",
          submit,
          node.invite && html("input", { type: "hidden", name: "invite", value: node.invite }),
          !node.invite && field(
            "Your invite",
            html("textarea.code", {
              name: "invite",
              rows: 4,
              required: true,
              spellcheck: "false",
              placeholder: "likemind1…",
            }),
          ),
          field(
            "Your name, as other members see it (optional)",
            html("input", { name: "name", maxlength: 100, autocomplete: "off" }),
          ),
          inBrowser && beenHereBefore(),
          servers,
        ),
      ),
      html(
        "ul.promises",
        PROMISES.map(([name, title, text]) =>
          html("li", icon(name), html("div", html("strong", title), note(text))),
        ),
      ),
    ),
    !node.status.ratings &&
      panel(
        "Moving from another device?",
        field("Your backup key", backupKey),
        row(fileButton("Restore a backup", restore)),
      ),
  ];
}
