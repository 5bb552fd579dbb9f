// Python on a static site: Pyodide, in a worker, so that the page never waits for it. The export adds its files.

import createPyodideModule from "./pyodide.asm.js";
import { loadPyodide } from "./pyodide.js";

const IDLE_MILLISECONDS = 1000;
// zipimport compiles each module of the standard library twice in a row, which takes a seventh of the start.
const SITECUSTOMIZE = `
import functools, zipimport
zipimport._compile_source = functools.lru_cache(1)(zipimport._compile_source)
`;

// When one of its files fails to come, Pyodide waits for ever or gives an error that does not name it.
const plainFetch = fetch;
self.fetch = async (address, options) => {
  const response = await plainFetch(address, options).catch(() => null);
  if (response?.ok) return response;
  const error = new Error(`the site's host did not send ${String(address).split("/").pop()}`);
  fail(error);
  throw error;
};

// A browser refuses WebAssembly that has another type, as it has on many hosts.
const instantiate = WebAssembly.instantiateStreaming;
WebAssembly.instantiateStreaming = async (fetching, imports) => {
  const { body } = await fetching;
  const response = new Response(body, { headers: { "Content-Type": "application/wasm" } });
  return instantiate(response, imports).catch(fail);
};

let api;
let idleTimer;
let queue = start().catch(fail);

onmessage = ({ data }) => {
  queue = queue.then(() => answer(data)).catch(fail);
};

async function start() {
  const fsInit = (files, { sitePackages }) => files.writeFile(`${sitePackages}/sitecustomize.py`, SITECUSTOMIZE);
  const loading = loadPyodide({ indexURL: new URL(".", import.meta.url).href, createPyodideModule, fsInit });
  const downloading = fetch("packages.zip").then((response) => response.arrayBuffer());
  const [pyodide, packages] = await Promise.all([loading, downloading]);
  // Unlike `loadPackage`, this leaves each of NumPy's compiled modules alone until it is imported.
  pyodide.unpackArchive(packages, "zip", { extractDir: pyodide.runPython("import site; site.getsitepackages()[0]") });
  api = pyodide.pyimport("glassnet.lab.api");
}

function answer(request) {
  clearTimeout(idleTimer);
  postMessage({ reply: api.answer(request) });
  idleTimer = setTimeout(importAhead, IDLE_MILLISECONDS);
}

/** Import a module that a later call will need. One at a time, so that a call that comes meanwhile waits little. */
function importAhead() {
  if (api.import_ahead()) idleTimer = setTimeout(importAhead, 50);
}

function fail(error) {
  console.warn(error);
  const lastLine = String(error.message).trim().split("\n").pop(); // a Python error's message is its traceback
  postMessage({ failure: lastLine });
}
