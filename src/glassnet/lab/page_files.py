"""The files that make up the page, and what a browser lets it load."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# Nothing comes from another origin. The lessons' HTML has style attributes, and Pyodide compiles WebAssembly.
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self' 'unsafe-inline';"
    " img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'"
)
# `mimetypes` would read the system's table, and on Windows that may call JavaScript plain text.
CONTENT_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


def page_files() -> dict[str, Path]:
    """Return the page's files, by the names that it asks for."""
    paths = [*(_PACKAGE / "lab" / "page").iterdir(), _PACKAGE / "lessons" / "output" / "templates" / "shared.css"]
    return {path.name: path for path in sorted(paths) if path.suffix in CONTENT_TYPES}
