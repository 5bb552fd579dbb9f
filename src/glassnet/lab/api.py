"""The calls that the page can make, as JSON in and JSON out."""

import json
import sys
import traceback
from importlib import import_module

from glassnet.errors import GlassnetError, check_choice

UNEXPECTED = "The lab met an error that it did not expect. Undo your last change, or open the lab without its link."

# Each is a function of that name in this module of `lab`. They are imported on first use, which is slow in Pyodide.
_MODULES = {
    "options": "links",
    "read_link": "links",
    "write_link": "links",
    "frame": "frames",
    "working": "working",
    "csv_columns": "uploads",
    "csv_points": "uploads",
    "practise_topics": "practise",
    "practise": "practise",
    "homework": "homework",
}


def answer(request: str) -> str:
    """Run {"call": name, "arguments": {...}}, and return {"result": ...} or {"error": a message for the user}."""
    try:
        asked = json.loads(request)
        name = asked["call"]
        check_choice("call", name, _MODULES)
        function = getattr(import_module(f"glassnet.lab.{_MODULES[name]}"), name)
        return json.dumps({"result": function(**asked["arguments"])}, allow_nan=False, separators=(",", ":"))
    except GlassnetError as error:
        return json.dumps({"error": str(error)})
    except Exception:
        traceback.print_exc()  # to the server's terminal, or to the browser's console
        return json.dumps({"error": UNEXPECTED})


def import_ahead() -> bool:
    """Import the module of one more call. Return False if none is left."""
    for module in _MODULES.values():
        if f"glassnet.lab.{module}" not in sys.modules:
            import_module(f"glassnet.lab.{module}")
            return True
    return False
