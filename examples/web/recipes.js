// @ts-check
// A web app with its own ids: the recipe box of own_ids.py, in a browser.
// Run `likemind app examples/web/likemind`, serve examples/web, and open it with `#INVITE` after its address.

import { open } from "./likemind/likemind.js";

const node = await open();

if (!(await node.community())) {
  const invite = location.hash;
  history.replaceState(null, "", ".");
  const terms = await node.join({ invite, preview: true });
  // A real app knows from its own accounts whether this user has joined before.
  if (confirm(terms.paragraphs.join("\n\n"))) await node.join({ invite, seen: terms.digest, returning: false });
}

async function draw() {
  const rows = (await node.recommend({ n: 3 })).map((pick) => {
    const row = document.createElement("li");
    const like = Object.assign(document.createElement("button"), { textContent: "I liked it" });
    like.onclick = () => node.rate({ item: pick.id, rating: 5 }).then(draw);
    row.append(`${pick.title} (${pick.id}) `, like);
    return row;
  });
  document.querySelector("ol")?.replaceChildren(...rows);
}

await draw();
