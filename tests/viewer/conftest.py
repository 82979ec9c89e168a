import os
import shutil
import threading
from contextlib import ExitStack
from functools import partial

import pytest
from outside import skip_unless
from playwright.sync_api import expect, sync_playwright

from rulelang.cli.common import open_model
from rulelang.viewer.server import Viewer
from rulelang.viewer.watcher import Watcher

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=30_000)


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(path):
            watcher = Watcher(partial(open_model, path, None, None, None, 1, engine="numpy"), [path])
            viewer = stack.enter_context(Viewer(watcher, path.name))
            threading.Thread(target=viewer.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(viewer.shutdown)
            return viewer

        yield start


@pytest.fixture(scope="module")
def tab():
    skip_unless(program := shutil.which("chromium"), "Chromium")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=QUIET, chromium_sandbox=not is_root)
        yield browser.new_page()
        browser.close()


@pytest.fixture
def page(tab):
    """The tests share one tab, since a new one costs a process. Each starts by going to a server of its own."""
    complaints, size = [], tab.viewport_size
    listeners = {
        "pageerror": lambda error: complaints.append(error),
        "console": lambda message: "Content Security" in message.text and complaints.append(message.text),
        "request": lambda request: request.url.startswith("http://127.0.0.1:") or complaints.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.set_viewport_size(size)
    assert complaints == []
