"""The page reaches the same Python in both forms, and says so plainly when it cannot."""

import json
import re
import subprocess
import sys
import textwrap
import zipfile
from contextlib import contextmanager
from importlib.metadata import packages_distributions

import pytest

from glassnet.lab import api
from tests.lab.hosts import PlainHost, hosting

CALL = """async ([name, args]) => {
    const { call } = await import(new URL("python.js", document.querySelector("script").src));
    return call(name, args).then((result) => ({ result }), (error) => ({ error: error.message }));
}"""
CURVE = {"x": {"name": "é", "numbers": [1, 2, 4]}, "y": {"name": "𝑡", "numbers": [3, 0, 1]}}


def call(page, name, /, **arguments):
    return page.evaluate(CALL, [name, arguments])


def call_directly(name, /, **arguments):
    return json.loads(api.answer(json.dumps({"call": name, "arguments": arguments})))


def test_results_and_errors_are_pythons_own(visit, address):
    page = visit(address)
    for name, arguments in [("options", {}), ("nothing", {}), ("csv_columns", {"name": "é𝑡", "content": ""})]:
        assert call(page, name, **arguments) == call_directly(name, **arguments)


def test_importing_ahead_loads_every_call_with_only_what_a_site_has(exported):
    script = """
        import sys
        before = set(sys.modules)
        from glassnet.lab import api
        while api.import_ahead():
            pass
        print(*set(sys.modules) - before)
    """
    modules = subprocess.check_output([sys.executable, "-c", textwrap.dedent(script)], text=True).split()
    assert {"glassnet.lab.working", "glassnet.lab.uploads"} <= set(modules)
    packages = {module.partition(".")[0] for module in modules} & packages_distributions().keys()
    assert packages - {"glassnet"} == {"jinja2", "markupsafe", "numpy"}

    [archive] = exported.glob("lab-*/packages.zip")
    with zipfile.ZipFile(archive) as files:
        shipped = {name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for name in files.namelist()}
    assert {module for module in modules if module.startswith("glassnet")} <= shipped


@contextmanager
def command(port):
    arguments = [sys.executable, "-m", "glassnet", "lab", "--port", str(port), "--no-browser"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://[\d.]+:(\d+)/", process.stdout.readline())
        finally:
            process.kill()


def test_a_stopped_server_is_said_plainly_and_the_page_goes_on_when_it_returns(visit):
    with command(0) as address:
        page = visit(address[0])
        before = call(page, "csv_points", **CURVE)
    assert call(page, "csv_points", **CURVE)["error"].startswith("The lab's server has stopped.")
    with command(address[1]):
        assert call(page, "csv_points", **CURVE) == before == call_directly("csv_points", **CURVE)


def sending(name, body):
    """Return a host that sends this for one file, or nothing if it is None."""

    class Host(PlainHost):
        def do_GET(self):
            if not self.path.endswith(f"/{name}"):
                super().do_GET()
            elif body is None:
                self.send_error(404)
            else:
                self.send_response(200)
                self.end_headers()
                self.wfile.write(body)

    return Host


@pytest.mark.parametrize(
    ("name", "body", "reason"),
    [
        ("pyodide.js", None, "scripts did not load"),
        ("pyodide.asm.wasm", None, "did not send pyodide.asm.wasm"),
        ("python_stdlib.zip", None, "did not send python_stdlib.zip"),
        ("packages.zip", None, "did not send packages.zip"),
        ("pyodide.asm.wasm", b"<html>", "WebAssembly"),
    ],
)
def test_a_file_that_is_missing_or_damaged_gets_a_plain_message(browser, exported, name, body, reason):
    # Pyodide complains in the console, which `visit` would take for a fault.
    with hosting(exported, sending(name, body)) as address, browser.new_page() as page:
        page.goto(address)
        message = page.get_by_role("alert").get_by_text("Python could not run").inner_text()
        assert reason in message
        assert call(page, "options")["error"].startswith("Python could not run")
