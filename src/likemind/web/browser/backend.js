// The page's node, in a worker of this browser. It takes the place of the page's own backend.js.

import { open } from "./likemind.js";

export const inBrowser = true;

// What the view of picks asks for. The last answers stand in while Python loads.
const REMEMBERED = ["status", "community", "watchlist", "genres", "recommend"];
const key = (name) => `likemind last ${name}`;
let [isReady, stoodIn] = [false, false];
let opening;

/** Local storage only saves time here, and may be full or forbidden. */
function quietly(work) {
  try {
    return work();
  } catch {
    return null;
  }
}

function start() {
  const redraw = () => dispatchEvent(new Event("redraw"));
  const onSync = ({ new_entries: news }) => news && dispatchEvent(new Event("news"));
  opening = open({ onSync, onClose: () => isReady && redraw() });
  const settled = () => {
    isReady = true;
    if (stoodIn) redraw();
  };
  opening.then(settled, settled);
  // Afterwards, so that it finds the files in the browser's cache. Without it, the app only needs a network.
  opening.then(keepOffline).catch(() => {});
}

function keepOffline() {
  const name = () => "service-worker.js";
  const policy = globalThis.trustedTypes?.createPolicy("likemind-offline", { createScriptURL: name });
  return navigator.serviceWorker.register(policy?.createScriptURL("") ?? name());
}

export const takeToken = () => {};

export const retry = () => location.reload();

export async function request(method, name, parameters, body) {
  if (!opening) start();
  const remembers = REMEMBERED.includes(name) && !parameters.watchlist;
  const showsPicks = ["", "#/picks"].includes(location.hash);
  const last = remembers && showsPicks && !isReady && quietly(() => localStorage.getItem(key(name)));
  if (last) {
    stoodIn = true;
    return JSON.parse(last);
  }
  // Some browsers ask the member, so this waits until there is something to keep.
  if (["join", "restore", "import"].includes(name)) navigator.storage?.persist?.();
  const node = await opening;
  const result = await (body instanceof File
    ? node.call(name, parameters, body)
    : node.call(name, body ?? parameters));
  if (remembers) quietly(() => localStorage.setItem(key(name), JSON.stringify(result)));
  return result;
}
