// Calls to the node, wherever backend.js has it.

import { request } from "./backend.js";

const given = (parameters = {}) =>
  Object.fromEntries(Object.entries(parameters).filter(([, value]) => value !== undefined && value !== ""));

export const get = (name, parameters) => request("GET", name, given(parameters));

export const post = (name, body = {}) => request("POST", name, {}, body);

export const upload = (name, file, parameters) => request("POST", name, given(parameters), file);

export async function download(method, name, fileName) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await request(method, name, {}));
  link.download = fileName;
  link.click();
  URL.revokeObjectURL(link.href);
}
