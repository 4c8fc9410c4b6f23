// The page's node, over HTTP. The token arrives once in the link, and is then kept for this origin alone.

const TOKEN = "likemind token";

export const inBrowser = false;

export function takeToken() {
  const [, token] = location.hash.match(/^#token=(\w+)$/) ?? [];
  if (token) {
    localStorage.setItem(TOKEN, token);
    history.replaceState(null, "", "/");
  }
}

export const retry = () => dispatchEvent(new Event("redraw"));

/** `parts` make up the message, and those that are cures name their `step` or `parameter`. */
const failure = (message, status, parts = [{ text: message }]) =>
  Object.assign(new Error(message), { status, parts });

export async function request(method, name, parameters, body) {
  const isFile = body instanceof File;
  const query = new URLSearchParams({ ...(isFile && { name: body.name }), ...parameters });
  const headers = { Authorization: `Bearer ${localStorage.getItem(TOKEN)}` };
  const options = { method, headers, body: isFile ? body : JSON.stringify(body) };
  const response = await fetch(`/api/${name}?${query}`, options).catch(() => {
    throw failure("Likemind is not running; start it with `likemind serve`, then try again.", 0);
  });
  if (response.ok) return response.headers.get("content-type").includes("json") ? response.json() : response.blob();
  const { error, parts } = await response.json();
  throw failure(error, response.status, parts);
}
