"""The calls that the page can make, as JSON in and JSON out."""

import json
from importlib import import_module
from typing import Any

from glassnet.errors import GlassnetError

# Each is a function of that name in this module of `lab`. They are imported on first use, which is slow in Pyodide.
_MODULES = {
    "frame": "frames",
}


def answer(request: str) -> str:
    """Run {"call": name, "arguments": {...}}, and return {"result": ...} or {"error": a message for the user}."""
    asked = json.loads(request)
    name = asked["call"]
    function = getattr(import_module(f"glassnet.lab.{_MODULES[name]}"), name)
    reply: dict[str, Any]
    try:
        reply = {"result": function(**asked["arguments"])}
    except GlassnetError as error:
        reply = {"error": str(error)}
    return json.dumps(reply, allow_nan=False)
