import pytest


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page, and fails the test if the page throws or asks for anything."""
    faults, pages = [], []

    def open_page(text, width=1280, height=720, **options):
        (path := tmp_path / "page.html").write_text(text, "utf-8")
        pages.append(page := browser.new_page(viewport={"width": width, "height": height}, offline=True, **options))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []
