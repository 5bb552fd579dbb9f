// Calls to Python, which runs in the server that `glassnet lab` starts.

const STOPPED = "The lab's server has stopped. Run “glassnet lab” again, and this page will go on from where it is.";

/** Run a function of lab/api.py and return its result. An Error from here has a message that is fit to show. */
export async function call(name, args = {}) {
  const reply = await askServer(JSON.stringify({ call: name, arguments: args }));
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
