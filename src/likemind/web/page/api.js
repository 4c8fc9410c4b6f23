// Calls to the node. The token arrives once in the link, and is then kept for this origin alone.

const TOKEN = "likemind token";

export class Failure extends Error {
  /** `parts` make up the message, and those that are cures name their `step` or `parameter`. */
  constructor(message, status, parts = [{ text: message }]) {
    super(message);
    Object.assign(this, { status, parts });
  }
}

export function takeToken() {
  const [, token] = location.hash.match(/^#token=(\w+)$/) ?? [];
  if (token) {
    localStorage.setItem(TOKEN, token);
    history.replaceState(null, "", "/");
  }
}

async function request(method, path, parameters = {}, body) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== "");
  const headers = { Authorization: `Bearer ${localStorage.getItem(TOKEN)}` };
  const response = await fetch(`/api/${path}?${new URLSearchParams(given)}`, { method, headers, body }).catch(
    () => {
      throw new Failure("Likemind is not running; start it with `likemind serve`, then try again.", 0);
    },
  );
  if (response.ok) return response;
  const { error, parts } = await response.json();
  throw new Failure(error, response.status, parts);
}

export const get = async (path, parameters) => (await request("GET", path, parameters)).json();

export const post = async (path, body = {}) => (await request("POST", path, {}, JSON.stringify(body))).json();

export const upload = async (path, file, parameters) =>
  (await request("POST", path, { name: file.name, ...parameters }, file)).json();

export async function download(method, path, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request(method, path)).blob());
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
