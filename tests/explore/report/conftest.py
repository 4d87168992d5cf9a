import shutil

import pytest

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        yield launched
        launched.close()


@pytest.fixture
def report(browser, cli, tmp_path):
    """Writes a report and opens it. It may request nothing, and log no error."""
    page, file, problems = browser.new_page(), tmp_path / "report.html", []

    def guard(route):
        if route.request.url == file.as_uri():
            route.continue_()
        else:
            problems.append(route.request.url)
            route.abort()

    page.route("**/*", guard)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))

    def open_report(*arguments):
        cli("report", *arguments, "--out", file)
        page.goto(file.as_uri())
        return page

    yield open_report
    page.close()
    assert problems == []
