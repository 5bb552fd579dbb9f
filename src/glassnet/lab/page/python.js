// Calls to Python. It runs in the server that `glassnet lab` starts or, on a static site, in worker.js.

const STOPPED = "The lab's server has stopped. Run “glassnet lab” again, and this page will go on from where it is.";

const isStaticSite = document.querySelector('meta[name="python"]') !== null;
const ask = isStaticSite ? startWorker() : askServer;

/** Run a function of lab/api.py and return its result. An Error from here has a message that is fit to show. */
export async function call(name, args = {}) {
  const reply = await ask(JSON.stringify({ call: name, arguments: args }));
  if ("error" in reply) throw new Error(reply.error);
  return reply.result;
}

async function askServer(request) {
  try {
    const response = await fetch("call", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: request,
    });
    return await response.json();
  } catch {
    throw new Error(STOPPED);
  }
}

/** Start Python, and return a function that asks it as `askServer` does. The worker answers in order. */
function startWorker() {
  const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  const waiting = [];
  let failure = null;

  function fail(reason) {
    failure = { error: `Python could not run (${reason}). Check the network and reload, or try a newer browser.` };
    worker.terminate();
    for (const resolve of waiting.splice(0)) resolve(failure);
  }

  worker.onmessage = ({ data }) => {
    if ("failure" in data) fail(data.failure);
    else waiting.shift()(JSON.parse(data.reply));
  };
  worker.onerror = (event) => {
    event.preventDefault();
    fail("one of the site's scripts did not load");
  };

  return async (request) => {
    if (failure) return failure;
    worker.postMessage(request);
    return new Promise((resolve) => waiting.push(resolve));
  };
}
