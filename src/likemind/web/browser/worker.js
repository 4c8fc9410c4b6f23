// Runs the node in Python, answers the page's calls one at a time, and syncs by the clock.

import { mount, openStore } from "./disk.js";
import * as primitives from "./primitives.js";
import { loadPyodide } from "./vendor/pyodide/pyodide.mjs";

const HOME = "/home/likemind";
const ARCHIVES = ["likemind", "numpy", "msgspec", "charset_normalizer"];
const PROBE_MILLISECONDS = 10_000;
const here = (path) => new URL(path, import.meta.url).href;
let asleep = [];

/** A reply without the header `mark` is the proxy's own, and so no answer from the host. */
function send([method, proxy, path, headers, body, seconds], mark) {
  if (asleep.includes(proxy)) throw new Error("The host is away.");
  const request = new XMLHttpRequest();
  request.open(method, proxy + path, false);
  Object.assign(request, { responseType: "arraybuffer", timeout: seconds * 1000 });
  for (const [name, value] of headers) request.setRequestHeader(name, value);
  request.send(body);
  if (!request.getResponseHeader(mark)) throw new Error("The host is away.");
  return [request.status, new Uint8Array(request.response)];
}

async function download(name) {
  const response = await fetch(here(`python/${name}.zip`));
  if (!response.ok) throw new Error(`${name}: ${response.status}`);
  return response.arrayBuffer();
}

async function start() {
  const [store, python, own, ...wheels] = await Promise.all([
    openStore().catch((error) => Promise.reject(Object.assign(new Error(error.message), { storage: error.name }))),
    loadPyodide({ indexURL: here("vendor/pyodide/") }),
    ...ARCHIVES.map(download),
  ]);
  mount(python.FS, HOME, store);
  const extractDir = python.pyimport("site").getsitepackages()[0];
  // Extension modules cannot be imported from an archive, but Likemind has none.
  python.FS.writeFile("/likemind.zip", new Uint8Array(own));
  python.pyimport("sys").path.append("/likemind.zip");
  for (const wheel of wheels) python.unpackArchive(wheel, "zip", { extractDir });
  return python.pyimport("likemind.web.worker").Worker(HOME, { primitives, send, origin: location.origin });
}

function taken(proxy) {
  const value = proxy.toJs();
  proxy.destroy();
  return value;
}

function call(node, name, values, file) {
  const read = () => new Uint8Array(new FileReaderSync().readAsArrayBuffer(file));
  return taken(node.call(name, JSON.stringify(values), file && { name: file.name, size: file.size, read }));
}

/** Python's requests block, so it is told beforehand of a proxy that would keep it waiting. */
async function sync(node) {
  const proxies = taken(node.proxies());
  if (!proxies.length) return;
  const options = { credentials: "omit", signal: AbortSignal.timeout(PROBE_MILLISECONDS) };
  const probes = await Promise.allSettled(proxies.map((proxy) => fetch(`${proxy}/challenge`, options)));
  asleep = proxies.filter((_, place) => !probes[place].value?.ok);
  try {
    postMessage({ synced: call(node, "sync", {}) });
  } finally {
    asleep = [];
  }
}

const started = start();
started.then(
  () => postMessage({ ready: true }),
  (error) => postMessage({ failed: error.storage ?? "Load", detail: String(error) }),
);

addEventListener("message", async ({ data: { id, name, values, file, every } }) => {
  const node = await started;
  if (every) {
    // By the clock alone: a sync that followed a rating would tell the host of it.
    // Other voters wait for this one, so during a poll it looks every second.
    const wait = (left) => setTimeout(() => (left > 1 && !node.is_voting() ? wait(left - 1) : again()), 1000);
    const again = () => sync(node).finally(() => wait(every));
    return wait(1);
  }
  try {
    postMessage({ id, reply: call(node, name, values, file) });
  } catch (error) {
    postMessage({ id, crashed: String(error) });
  }
});
