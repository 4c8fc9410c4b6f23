// Run by Node.js in a folder that holds the app's libraries: replaces the modules that a member loads with
// their bytecode, since compiling them is most of the time that Python takes to start in a browser.
// Pyodide itself compiles and compresses them, so the result does not depend on this computer.

import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { loadPyodide } = await import(pathToFileURL("vendor/pyodide/pyodide.mjs"));
const python = await loadPyodide({ env: { PYTHONHASHSEED: "0" } });
const archives = process.argv.slice(2);
archives.forEach((path, number) => python.FS.writeFile(`/tmp/${number}.zip`, readFileSync(path)));
python.globals.set("count", archives.length);
python.runPython(readFileSync(new URL("bytecode.py", import.meta.url), "utf8") + "\nmain(count)");
archives.forEach((path, number) => writeFileSync(path, python.FS.readFile(`/tmp/${number}.zip`)));
