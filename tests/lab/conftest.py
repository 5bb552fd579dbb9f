"""The lab in a real browser.

    def test_both_forms(visit, address):
        page = visit(address + "#page=practise")

`served` and `site` are the address of one form alone.
"""

from urllib.parse import urlsplit

import pytest

from glassnet.errors import GlassnetError
from glassnet.lab.export import export_site
from glassnet.lab.runtime import download_runtime, read_runtime
from glassnet.lab.server import LabServer
from tests.conftest import extra, program
from tests.lab.hosts import hosting, running


@pytest.fixture(scope="session")
def served():
    with running(LabServer(0)) as server:
        yield server.address


@pytest.fixture(scope="session")
def runtime(pytestconfig):
    """A folder with Pyodide and NumPy, which pytest's cache keeps from one run to the next."""
    folder = pytestconfig.cache.mkdir("lab-runtime")
    try:
        read_runtime(folder)
    except GlassnetError:
        program("npm")
        download_runtime(folder)
    return folder


@pytest.fixture(scope="session")
def exported(runtime, tmp_path_factory):
    folder = tmp_path_factory.mktemp("host") / "week 3"
    export_site(folder, runtime)
    return folder


@pytest.fixture(scope="session")
def site(exported):
    with hosting(exported) as address:
        yield address


@pytest.fixture(params=["served", "site"])
def address(browser, request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def visit(browser, capsys):
    """Opens an address in a new browser profile, with Playwright's options for one, and returns the page.

    The test fails on an uncaught error in JavaScript or in Python, and on any attempt to load from another origin.
    """
    extra("playwright.sync_api").expect.set_options(timeout=30_000)  # Pyodide may take longer than the default
    contexts = []
    faults = []

    def check_message(message):  # the console alone tells of Pyodide's errors, and of what the page's policy blocked
        is_error = message.type == "error" and not message.text.startswith("Failed to load resource")
        if is_error or "Traceback" in message.text:
            faults.append(message.text)

    def visit(address, width=1280, height=720, **options):
        def check_request(request):
            if urlsplit(request.url.removeprefix("blob:"))[:2] != urlsplit(address)[:2]:
                faults.append(f"a request for {request.url}")

        context = browser.new_context(viewport={"width": width, "height": height}, **options)
        contexts.append(context)
        context.on("request", check_request)
        context.on("console", check_message)
        context.on("weberror", lambda event: faults.append(event.error.stack or event.error.message))
        page = context.new_page()
        page.goto(address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
    printed = capsys.readouterr().err
    assert "Traceback" not in printed, printed
