// A member's node in this browser. The page uses it, and so can any web app: see likemind.d.ts.

import { OPERATIONS } from "./operations.js";

const SYNC_SECONDS = 15;
const REASONS = {
  TooOld: "This browser is too old for Likemind; update it, or open the link in a current Chrome, Firefox or Safari.",
  Insecure: "Likemind needs an address that begins with https://; ask the organiser for the right link.",
  NoStorage:
    "This window cannot store your ratings, which happens in private mode; open the link in an ordinary window.",
  QuotaExceededError: "This device is full; free some space, and open Likemind again. Nothing is lost.",
  InUse: "Likemind is open in another tab; close that one, and try again.",
  TakenOver: "Likemind is now open in another tab. Your ratings are safe; carry on there, or try again here.",
  TooNew: "A newer Likemind stored your ratings; close it, and open it again while online, so that it updates.",
  Damaged: "This browser has damaged what Likemind stored; clear this site's data, and restore your backup.",
  Load: "Likemind could not be loaded; check that you are online and that the browser is up to date, and try again.",
  Crashed: "Likemind failed unexpectedly; open it again. What was saved before is safe.",
  Closed: "Likemind was closed; open it again.",
};

export class LikemindError extends Error {
  constructor(kind, message = REASONS[kind], parts = [{ text: message }], cause) {
    super(message, { cause });
    Object.assign(this, { kind, parts });
  }
}

// A policy that can name this one script and nothing else.
const script = () => new URL("worker.js", import.meta.url).href;
const policy = globalThis.trustedTypes?.createPolicy("likemind", { createScriptURL: script });

function result([kind, body]) {
  if (kind === "application/json") return JSON.parse(body);
  if (kind.includes("/")) return new Blob([body], { type: kind });
  const { error, parts } = JSON.parse(body);
  throw new LikemindError(kind, error, parts);
}

export async function open({ every = SYNC_SECONDS, onSync, onClose } = {}) {
  if (!globalThis.isSecureContext) throw new LikemindError("Insecure");
  if (!(globalThis.WebAssembly && navigator.locks && navigator.storage?.getDirectory && Promise.withResolvers))
    throw new LikemindError("TooOld");
  const [ready, held] = [Promise.withResolvers(), Promise.withResolvers()];
  const waiting = new Map();
  let [calls, closed] = [0, null];
  const worker = new Worker(policy?.createScriptURL("") ?? script(), { type: "module" });

  /** Every step survives being cut off, so nothing need be waited for. */
  function close(kind, detail) {
    if (closed) return;
    closed = new LikemindError(kind, undefined, undefined, detail);
    worker.terminate();
    held.resolve();
    for (const { reject } of [ready, ...waiting.values()]) reject(closed);
    onClose?.(closed);
  }
  function call(name, values = {}, file = undefined) {
    if (closed) return Promise.reject(closed);
    const answer = Promise.withResolvers();
    worker.postMessage({ id: ++calls, name, values, file });
    waiting.set(calls, answer);
    return answer.promise.then(result);
  }

  // The newest tab gets the home: on a phone, an older one is hard to find.
  navigator.locks
    .request("likemind", { steal: true }, () => held.promise)
    .catch((error) => close(error.name === "AbortError" ? "TakenOver" : "NoStorage", error));
  worker.addEventListener("error", (event) => calls || close("Load", event.message));
  worker.addEventListener("message", ({ data }) => {
    if (data.ready) return ready.resolve();
    if (data.failed) return close(data.failed in REASONS ? data.failed : "NoStorage", data.detail);
    if (data.synced) return data.synced[0] === "application/json" && onSync?.(result(data.synced));
    const { resolve, reject } = waiting.get(data.id);
    waiting.delete(data.id);
    if (data.reply) resolve(data.reply);
    else reject(new LikemindError("Crashed", undefined, undefined, data.crashed));
  });
  await ready.promise;
  if (every) worker.postMessage({ every });

  const node = { call, close: () => close("Closed") };
  for (const [method, [name, takesFile]] of Object.entries(OPERATIONS)) {
    node[method] = takesFile ? (file, values) => call(name, values, file) : (values) => call(name, values);
  }
  return node;
}
