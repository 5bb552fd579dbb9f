"""`glassnet lab`"""

import logging
import threading
import webbrowser


def lab(*, port: int = 8642, no_browser: bool = False) -> None:
    """Train a network live in the browser, open up any update, and practise.

    Parameters
    ----------
    port
        Where to serve the page, on this computer alone. 0 takes any free port.
    no_browser
        Print the address, and do not open it.
    """
    _serve(port, no_browser)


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
