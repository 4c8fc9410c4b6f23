// Keeps one whole build for use offline. A newer one takes over once every tab has been closed.
// The build puts `FILES`, each with its hash, and `BUILD` above this line.

const PREFIX = `likemind ${registration.scope} `;
const CACHE = PREFIX + BUILD;

async function store() {
  const cache = await caches.open(CACHE);
  for (const [path, integrity] of Object.entries(FILES)) {
    // Many static hosts redirect `index.html`, and a page may not be answered with a redirected reply.
    const url = path === "index.html" ? "./" : path;
    await cache.put(url, await fetch(url, { integrity, cache: "no-cache" }));
  }
}

async function dropOthers() {
  const others = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
  await Promise.all(others.map((name) => caches.delete(name)));
}

async function answer(request) {
  const url = request.url.replace(/\/index\.html(?=$|[?#])/, "/");
  return (await caches.match(url, { cacheName: CACHE, ignoreSearch: true, ignoreVary: true })) ?? fetch(request);
}

addEventListener("install", (event) => event.waitUntil(store()));
addEventListener("activate", (event) => event.waitUntil(dropOthers()));
addEventListener("fetch", (event) => {
  const { pathname, origin } = new URL(event.request.url);
  const path = (origin + pathname).replace(registration.scope, "") || "index.html";
  if (event.request.method === "GET" && Object.hasOwn(FILES, path)) event.respondWith(answer(event.request));
});
