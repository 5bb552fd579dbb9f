"""The lab in a real browser, served and as a static site: how soon it is usable, and how fast it draws and trains.

    python benchmarks/lab.py [--runtime FOLDER] [--repeats 5] [--seconds 5]

It needs Playwright, and Chromium on PATH. Each repeat starts a new browser, with an empty cache, at 1280×720. It prints
the median and the range, and exits 1 if a median misses its target.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from glassnet.lab.export import export_site

LINK = "#page=train&data=circles&count=250&hidden=8,8&batch=10&speed=fastest"
MOST_SECONDS = 6
FEWEST_FRAMES = 30
FEWEST_EPOCHS = 60
# The page's own clock, which starts when it is asked for.
FIRST_FRAME = "() => document.querySelector('#train[data-frames]') && performance.now()"
COUNTS = """() => ({
    seconds: performance.now() / 1000,
    frames: Number(document.querySelector("#train").dataset.frames),
    epochs: Number(document.querySelector("#epoch").textContent.replace(/[^0-9.]/g, "")),
})"""


@contextmanager
def server(*arguments):
    """Run a module of Python's that serves on loopback, and yield the address that it prints."""
    command = [sys.executable, "-u", "-m", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield re.search(r"http://[\d.:]+/", process.stdout.readline())[0]
        finally:
            process.terminate()


def measure(chromium, arguments, seconds):
    """Return the seconds until the first frame, and then the frames and the epochs a second."""
    program = shutil.which("chromium") or shutil.which("google-chrome")
    with server(*arguments) as address, chromium.launch(executable_path=program) as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(address + LINK, wait_until="commit")
        usable = page.wait_for_function(FIRST_FRAME, polling=25)  # by default, it would make the page draw frames
        if page.is_visible("#message"):  # the page may then have other settings than the link's
            sys.exit(page.inner_text("#message p"))
        page.click("#play")
        page.wait_for_timeout(1000)
        first = page.evaluate(COUNTS)
        page.wait_for_timeout(1000 * seconds)
        last = page.evaluate(COUNTS)
        rates = [(last[name] - first[name]) / (last["seconds"] - first["seconds"]) for name in ("frames", "epochs")]
        return usable.json_value() / 1000, *rates


def summary(values, places):
    return f"{statistics.median(values):.{places}f} ({min(values):.{places}f} to {max(values):.{places}f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runtime", type=Path, help="as for `glassnet lab --out`")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=5, help="of training in each repeat")
    options = parser.parse_args()

    is_met = True
    with tempfile.TemporaryDirectory() as site, sync_playwright() as driver:
        export_site(Path(site), options.runtime)
        forms = {
            "served": ["glassnet", "lab", "--port", "0", "--no-browser"],
            "static site": ["http.server", "0", "--bind", "127.0.0.1", "--directory", site],
        }
        print("| form | seconds until usable | frames a second | epochs a second |\n|---|---|---|---|")
        print(f"| target | {MOST_SECONDS} | {FEWEST_FRAMES} | {FEWEST_EPOCHS} |")
        for form, arguments in forms.items():
            repeats = [measure(driver.chromium, arguments, options.seconds) for _ in range(options.repeats)]
            starts, frames, epochs = zip(*repeats, strict=True)
            print(f"| {form} | {summary(starts, 1)} | {summary(frames, 0)} | {summary(epochs, 0)} |", flush=True)
            is_met &= statistics.median(starts) <= MOST_SECONDS
            is_met &= statistics.median(frames) >= FEWEST_FRAMES
            is_met &= statistics.median(epochs) >= FEWEST_EPOCHS
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
