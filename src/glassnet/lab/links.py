"""The Train page's state, to and from a link. A link names a preset, if any, and whatever differs from it."""

import base64
import json
import tomllib
import zlib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl, urlencode

from glassnet.errors import GlassnetError, check_choice
from glassnet.lab.frames import load_runs
from glassnet.lab.settings import DEFAULTS, MENUS, MOST_LAYERS, MOST_NEURONS

# These go with the weights into one compressed parameter, `state`.
_PACKED = ("points", "names")
_LARGEST_STATE = 1_000_000


@cache
def presets() -> dict[str, dict[str, Any]]:
    """Return each preset's `group`, `title`, sentence on what to `watch`, and `settings`."""
    return tomllib.loads((files("glassnet.lab") / "presets.toml").read_text("utf-8"))


def options() -> dict[str, Any]:
    """Return what the page needs to build its controls."""
    return {
        "menus": {name: vars(menu) | {"choices": list(menu.choices.items())} for name, menu in MENUS.items()},
        "defaults": DEFAULTS,
        "presets": {name: preset | {"settings": _preset_settings(name)} for name, preset in presets().items()},
        "most_layers": MOST_LAYERS,
        "most_neurons": MOST_NEURONS,
    }


def write_link(preset: str, settings: Mapping[str, Any], saved: list[Any] | None) -> str:
    """Return a query string. `saved` is None if the runs are as the settings would begin them."""
    usual = _preset_settings(preset)
    query = {"preset": preset} if preset else {}
    state: dict[str, Any] = {"saved": saved} if saved else {}
    for name, value in settings.items():
        if value == usual[name]:
            continue
        if name in _PACKED:
            state[name] = value
        else:
            query[name] = value
    if state:
        packed = zlib.compress(json.dumps(state, separators=(",", ":")).encode())
        query["state"] = base64.urlsafe_b64encode(packed).decode().rstrip("=")
    return urlencode(query, safe=",")


def read_link(query: str) -> dict[str, Any]:
    """Return the `preset`, `settings` and `saved` runs that a query string holds."""
    given = dict(parse_qsl(query, keep_blank_values=True))
    preset = given.pop("preset", "")
    state = _unpack(given.pop("state")) if "state" in given else {}
    saved = state.pop("saved", None)
    settings = _preset_settings(preset) | given | state
    load_runs(settings, saved)  # which checks them
    return {"preset": preset, "settings": settings, "saved": saved}


def _preset_settings(preset: str) -> dict[str, Any]:
    if not preset:
        return dict(DEFAULTS)
    check_choice("preset", preset, presets())
    return DEFAULTS | {name: str(value) for name, value in presets()[preset]["settings"].items()}


def _unpack(text: str) -> dict[str, Any]:
    try:
        packed = base64.urlsafe_b64decode(text + "==")
        state = json.loads(zlib.decompressobj().decompress(packed, _LARGEST_STATE))
    except (RecursionError, ValueError, zlib.error):
        state = None
    if not isinstance(state, dict) or not isinstance(state.get("saved", []), list):
        raise GlassnetError("its weights or points are damaged; it may have been cut short when it was copied")
    return state
