"""The lab in a real browser.

    def test_both_forms(visit, address):
        page = visit(address + "#page=practise")

`served` and `site` are the address of one form alone.
"""

import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from glassnet.lab.server import LabServer


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(scope="session")
def served():
    with running(LabServer(0)) as server:
        yield server.address


@pytest.fixture(params=["served"])
def address(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def visit(browser, capsys):
    """Opens an address in a new browser profile, with Playwright's options for one, and returns the page.

    The test fails on an uncaught error in JavaScript or in Python, and on any attempt to load from another origin.
    """
    contexts = []
    faults = []

    def check_message(message):  # a breach of the content security policy is told only here
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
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
