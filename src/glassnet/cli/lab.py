"""`glassnet lab`"""

import logging
import threading
import webbrowser
from pathlib import Path

from glassnet.errors import GlassnetError

_DEFAULT_PORT = 8642


def lab(
    *, port: int = _DEFAULT_PORT, no_browser: bool = False, out: Path | None = None, runtime: Path | None = None
) -> None:
    """Train a network live in the browser, open up any update, and practise.

    Parameters
    ----------
    port
        Where to serve the page, on this computer alone. 0 takes any free port.
    no_browser
        Print the address, and do not open it.
    out
        Serve nothing, and write into this folder a static site for any web host.
    runtime
        For --out, a folder that has Pyodide and its NumPy. Default: get them with npm and pip.
    """
    if out is None:
        if runtime is not None:
            raise GlassnetError("--runtime is for a static site; name its folder with --out")
        _serve(port, no_browser)
        return
    if port != _DEFAULT_PORT:
        raise GlassnetError("--out writes a site and does not serve it; leave out --port")

    from glassnet.lab.export import export_site
    from glassnet.serialization.destinations import as_path

    export_site(as_path(out), runtime and as_path(runtime))


def _serve(port: int, no_browser: bool) -> None:
    import numpy  # noqa: F401  # which loads the BLAS that is to be limited
    from threadpoolctl import threadpool_limits

    from glassnet.lab.server import LabServer

    # The products are so small that other threads would only spin.
    with LabServer(port) as server, threadpool_limits(1):
        try:
            print(f"The lab is at {server.address} (Ctrl-C stops it)", flush=True)
            if not no_browser:  # opening some browsers returns only when they close
                threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
            server.serve_forever()
        except KeyboardInterrupt:
            logging.getLogger("glassnet").info("The lab has stopped.")
