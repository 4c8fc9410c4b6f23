import { post, upload } from "../api.js";
import { count, fill, html, icon } from "../dom.js";
import { field, fileButton, form, note, panel, row, toast } from "../parts.js";
import { consent, go, node } from "../state.js";
import { serverField } from "./community.js";

const PROMISES = [
  ["picks", "Picks that fit you", "They are worked out on this device, and change with every rating."],
  ["privacy", "Your ratings stay with you", "Only a masked share of a noisy sum leaves. It hides any one title, not your overall taste."],
  ["upload", "Bring your history", "Drop in an export from Letterboxd, IMDb, Goodreads and others."],
];

export function join() {
  const servers = html("div.stack", { hidden: true });
  const submit = async ({ invite, name, ...urls }) => {
    const needed = await post("servers-needed", { invite });
    if (needed.join() !== Object.keys(urls).join()) {
      const why = note(
        "This community does not keep everything at a host, so it needs a node that you trust.",
      );
      const fields = needed.map((server) => serverField(server, { required: true }));
      fill(servers, why, fields).hidden = !needed.length;
      if (needed.length) return servers.querySelector("input").focus();
      urls = {};
    }
    if (await consent("join", { invite, name, ...urls }, null, "Agree and join"))
      go(node.status.ratings ? "picks" : "add");
  };
  const backupKey = html("input", { autocomplete: "off", spellcheck: "false", placeholder: "ABCD-EFGH-…" });
  const restore = async (file) => {
    const { ratings } = await upload("restore", file, { key: backupKey.value });
    toast(`Restored ${count(ratings, "rating")}.`);
    go("ratings");
  };
  return [
    html("div.heading.hero", html("h1", "Good picks from people like you, with your ratings kept at home")),
    html(
      "div.columns",
      panel(
        "Join a community",
        form(
          "Read the terms",
          submit,
          field(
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
