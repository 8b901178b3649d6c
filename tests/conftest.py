import os
import re
import subprocess
from contextlib import closing

import pytest
from support.backends import S3, Postgres
from support.mail import MailServer
from support.server import ADMIN, PASSWORD, Client, Server
from support.tools import BINARY, environment, eventually, require

# Without these Chromium calls home at every start.
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]

os.environ["no_proxy"] = ",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1", "localhost"]))


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run the servers on PostgreSQL and S3")
    parser.addoption("--kills", type=int, default=4, help="rounds of each kill -9 test; 200 is the long mode")
    parser.addoption("--seeds", type=int, default=4, help="runs of the model test; 100 is the long mode")


def pytest_generate_tests(metafunc):
    if metafunc.function.__name__.startswith("test_random_work"):
        metafunc.parametrize("seed", range(1, metafunc.config.getoption("--seeds") + 1))


def pytest_collection_modifyitems(config, items):
    """With --postgres, only what has a server and does not reach into its SQLite file."""
    if config.getoption("--postgres"):
        items[:] = [
            it for it in items if "new_server" in it.fixturenames and not it.get_closest_marker("sqlite_only")
        ]


@pytest.fixture(scope="session")
def postgres():
    # Tests kill processes but never the machine, so waiting for the disk would show nothing.
    with closing(Postgres(syncs=False)) as running:
        yield running


@pytest.fixture(scope="session")
def s3():
    with closing(S3()) as running:
        yield running


@pytest.fixture
def new_server(tmp_path, request):
    """Makes servers that are not started yet, each with its own data, and ends them after the test."""
    made = []

    def make(*storage):
        settings = {}
        if request.config.getoption("--postgres") and not storage:
            postgres, s3 = map(request.getfixturevalue, ["postgres", "s3"])
            storage, settings = (
                ["--database", postgres.new_database(), "--blobs", s3.new_prefix()],
                s3.environment(),
            )
        made.append(Server(tmp_path / f"server-{len(made)}", *storage))
        made[-1].env |= settings
        return made[-1]

    yield make
    for server in made:
        server.kill()
    for server in made:
        if (server.folder / "server.log").exists():
            print(server.log())
            assert "panicked" not in server.log()


@pytest.fixture
def server(new_server):
    """A running server, which is also the client of its admin."""
    server = new_server()
    server.add_admin()
    return server.start()


@pytest.fixture
def smtp(server, tmp_path):
    """A mail server without encryption, which the server sends through."""
    with closing(MailServer(tmp_path, "none")) as running:
        server.put("/mail-server", server=running.settings)
        yield running


@pytest.fixture
def collector(server, tmp_path, monkeypatch):
    """FuzzManager's stock Collector, working in `tmp_path`."""
    from Collector.Collector import Collector

    monkeypatch.setenv("FM_CONFIG_PATH", str(tmp_path / "no-such-file"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "signatures").mkdir()
    return Collector(sigCacheDir=str(tmp_path / "signatures"), **server.stock_options())


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium"), args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def new_page(browser):
    """Opens Playwright pages on a server, logged in as `user` unless that is None. No script may fail."""
    contexts, failures = [], []

    def note(message):
        # The browser also logs every 4xx, which tests ask for on purpose.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            failures.append(message.text)

    def open_page(server, user=ADMIN, **options):
        options = {"base_url": server.url, "viewport": {"width": 1400, "height": 900}} | options
        contexts.append(browser.new_context(**options))
        contexts[-1].set_default_timeout(60_000)
        if user:
            assert (
                contexts[-1].request.post("/api/v1/session", data={"username": user, "password": PASSWORD}).ok
            )
        page = contexts[-1].new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: failures.append(str(error)))
        return page

    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    yield open_page
    for context in contexts:
        context.close()
    assert failures == []


@pytest.fixture
def page(server, new_page):
    return new_page(server)


@pytest.fixture
def demo(tmp_path):
    """A client of `crashyard demo`, logged in. The demo must leave no file behind."""
    log, temporary = tmp_path / "demo.log", tmp_path / "tmp"
    temporary.mkdir()
    with log.open("w") as output:
        process = subprocess.Popen(
            [BINARY, "demo", "--listen", "127.0.0.1:0"], stderr=output, env=environment(TMPDIR=temporary)
        )
    try:
        client = Client(eventually(lambda: re.search(r"serving at (\S+)", log.read_text()))[1])
        client.post("/session", username="demo", password="demo")
        yield client
    finally:
        process.terminate()
        assert process.wait() == 0
    assert list(temporary.iterdir()) == []
