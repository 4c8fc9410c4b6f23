// What the page knows of its node, and how it moves between views.

import { get, post } from "./api.js";
import { inBrowser } from "./backend.js";
import { ask } from "./parts.js";

const DEFAULT_SCALE = { low: 0.5, high: 5 };

export const node = {
  status: null,
  community: null,
  invite: "",
  mayBeErased: false,
  get scale() {
    return this.community?.scale ?? DEFAULT_SCALE;
  },
  get organises() {
    return Boolean(this.status.member?.roles.includes("organiser"));
  },
};

/** An invite is a secret, so it leaves the address bar as soon as the node can take it. */
export function takeInvite() {
  if (!/^#likemind\d/.test(location.hash)) return;
  node.invite = location.hash.slice(1);
  history.replaceState(null, "", "#/join");
}

export async function refresh() {
  [node.status, node.community] = await Promise.all([get("status"), get("community")]);
  if (inBrowser) node.mayBeErased = !(await navigator.storage.persisted());
  else await adoptShortlist();
  watchlist.ids = new Set((await get("watchlist")).map((item) => item.id));
}

/** `subject` stays out of the address, and so out of the history that a browser may sync. */
export function go(view, subject = null) {
  history[location.hash === `#/${view}` && view === "search" ? "replaceState" : "pushState"](
    subject,
    "",
    `#/${view}`,
  );
  dispatchEvent(new Event("popstate"));
}

export const redraw = () => dispatchEvent(new Event("redraw"));

/** Shows the terms, and goes ahead under exactly those. Resolves to whether it did. */
export async function consent(path, body, title, yes) {
  const terms = await post(path, { ...body, preview: true });
  if (!(await ask(title ?? `Join ${terms.offer.community}?`, terms.paragraphs, yes))) return false;
  await post(path, { ...body, seen: terms.digest });
  return true;
}

/** The node refuses an act that would end a round, and says what that costs. Resolves to null on a no. */
export async function sparingRounds(path, body) {
  try {
    return await post(path, body);
  } catch (error) {
    if (!error.parts?.some(({ parameter }) => parameter === "abandon")) throw error;
    const yes = await ask("End the round?", [error.parts[0].text], "End it");
    return yes ? post(path, { ...body, abandon: true }) : null;
  }
}

export const watchlist = {
  ids: new Set(),
  async toggle(id) {
    const { wanted } = await post(this.ids.has(id) ? "unwant" : "want", { item: id });
    this.ids[wanted ? "add" : "delete"](id);
    return wanted;
  },
};

/** Version 0.1 kept a shortlist in the browser. An id that the organiser has since replaced is dropped. */
async function adoptShortlist() {
  const key = `likemind shortlist ${node.status.id} ${node.status.member?.id}`;
  for (const item of JSON.parse(localStorage.getItem(key) ?? "[]")) {
    await post("want", { item }).catch((error) => error.status === 400 || Promise.reject(error));
  }
  localStorage.removeItem(key);
}
