// Python on a static site: Pyodide, in a worker, so that the page never waits for it. The export adds its files.

import createPyodideModule from "./pyodide.asm.js";
import { loadPyodide } from "./pyodide.js";

const IDLE_MILLISECONDS = 1000;

let api;
let idleTimer;
let queue = start().catch(fail);

onmessage = ({ data }) => {
  queue = queue.then(() => answer(data)).catch(fail);
};

async function start() {
  // Pyodide would wait for ever if this failed, as it does where a host gives the file another type.
  const instantiate = WebAssembly.instantiateStreaming;
  WebAssembly.instantiateStreaming = async (fetching, imports) => {
    try {
      const { body } = checked(await fetching);
      return await instantiate(new Response(body, { headers: { "Content-Type": "application/wasm" } }), imports);
    } catch (error) {
      fail(error);
      throw error;
    }
  };

  const loading = loadPyodide({ indexURL: new URL(".", import.meta.url).href, createPyodideModule });
  const [pyodide, packages] = await Promise.all([loading, download("packages.zip")]);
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

async function download(name) {
  const response = checked(await fetch(name));
  return response.arrayBuffer();
}

function checked(response) {
  if (!response.ok) throw new Error(`the site's host did not send ${response.url.split("/").pop()}`);
  return response;
}

function fail(error) {
  console.warn(error);
  const lastLine = String(error.message).trim().split("\n").pop(); // a Python error's message is its traceback
  postMessage({ failure: lastLine });
}
