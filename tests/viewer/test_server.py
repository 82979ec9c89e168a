"""The viewer's guards, its following of files, and its command."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

import pytest
from typer.testing import CliRunner

from rulelang.cli import app

ROOT = Path(__file__).parents[2]
TIPPER = ROOT / "models/tipper.model"
SCALED = """fuzzy f {
  input x in 0..1 { low = ramp(1, 0); high = ramp(0, 1) }
  output y { a = 0; b = top }
  if x is low then y is a
  if x is high then y is b
}
"""


def fetch(url, path="", body=None, **headers):
    address = urlsplit(url)
    with closing(HTTPConnection(address.netloc, timeout=30)) as connection:
        target = path if path.startswith("/") else address.path + path
        connection.request("GET" if body is None else "POST", target, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def call(viewer, block, **inputs):
    request = {"edition": viewer.status()["edition"], "block": block, "inputs": inputs}
    return json.loads(fetch(viewer.url, "call", json.dumps(request))[1])


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_only_its_own_page_is_answered(serve):
    viewer = serve(TIPPER)
    status, _, headers = fetch(viewer.url)
    assert (status, viewer.server_address[0]) == (200, "127.0.0.1")
    assert headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert fetch(viewer.url, "status", Host="localhost:9000")[0] == 200
    for header in ({"Host": "other.example"}, {"Host": "localhost.example"}, {"Origin": "http://localhost:1"}):
        assert fetch(viewer.url, "status", **header)[0] == 403
    for path in ("/", "/status", "/main.js", "/wrong/status", f"/{viewer.token[:-1]}/status"):
        assert fetch(viewer.url, path)[0] == 403
    for path in ("../server.py", "tipper.model", "static/main.js"):
        assert fetch(viewer.url, path)[0] == 404


def test_bad_requests_get_messages(serve):
    viewer = serve(TIPPER)
    assert fetch(viewer.url, "call", "", **{"Content-Length": "1000001"})[0] == 413
    assert fetch(viewer.url, "call", "", **{"Content-Length": "-1"})[0] == 411
    for body in ("{", "[" * 100_000, '{"edition": 1, "block": 2}'):
        assert fetch(viewer.url, "outline", body)[0] == 400
    assert "must be a number" in call(viewer, "tipper", food="much")["errors"][0]
    assert "Did you mean `tipper`" in call(viewer, "tiper")["errors"][0]


def test_it_follows_used_files_even_before_they_exist(serve, tmp_path):
    (main := tmp_path / "main.model").write_text('use "top.model"\n' + SCALED)
    viewer, used = serve(main), tmp_path / "top.model"
    assert "top.model" in viewer.status()["errors"][0]
    used.write_text("const top = 10")
    until(lambda: viewer.status()["edition"] == 1)
    assert call(viewer, "f", x=0.5)["answers"] == [5]

    used.unlink()  # as an editor does while it saves
    time.sleep(0.3)
    assert not viewer.status()["errors"]
    used.write_text("const top = 20")
    until(lambda: viewer.status()["edition"] == 2)
    assert call(viewer, "f", x=0.5)["answers"] == [10]


def test_a_tuned_copy_is_offered_and_its_job_runs_once(serve, tmp_path):
    (path := tmp_path / "tuned.model").write_text(
        "const top = 10\n" + SCALED + "tune best { adjust: f.weights; minimize: abs(f(0.5) - 2); evaluations: 300 }"
    )
    viewer = serve(path)
    edition = viewer.watcher.status.edition
    assert viewer.status()["blocks"] == [("f", "fuzzy"), ("best.f", "tuned fuzzy")]
    assert call(viewer, "f", x=0.5)["answers"] == [5]
    assert call(viewer, "best.f", x=0.5)["answers"] == [pytest.approx(2, abs=0.1)]
    assert edition.view("best") is edition.view("best.f")


def test_an_edit_ends_a_search_that_is_running(serve, tmp_path):
    tuning = "tune best { adjust: f.weights; minimize: abs(f(0.5) - 2); evaluations: 1e9 }"
    (path := tmp_path / "slow.model").write_text("const top = 10\n" + SCALED + tuning)
    viewer, replies = serve(path), []
    asking = Thread(
        target=lambda: replies.append(viewer.reply("outline", {"edition": 1, "block": "best.f"})), daemon=True
    )
    asking.start()
    asking.join(0.2)
    assert not replies
    path.write_text("const top = 20\n" + SCALED)
    asking.join(30)
    assert replies == [{"is_stale": True}]


def test_a_block_with_state_shows_its_first_step(serve, tmp_path):
    (path := tmp_path / "s.model").write_text(
        "system sum { period: 1; input u; state x = 3; output y = x + u; next x = y }\n"
        "system lag { input u; state x = 0; x' = u - x }"
    )
    viewer = serve(path)
    assert viewer.status()["blocks"] == [("sum", "system")]
    assert [call(viewer, "sum", u=2)["answers"] for _ in range(2)] == [[5], [5]]


def test_a_tree_has_its_explanation_and_the_ranges_of_its_data(serve, tmp_path):
    rows = "".join(f"| {x} | {'big' if x > 6 else 'small'} |\n" for x in range(2, 13))
    (path := tmp_path / "t.model").write_text(
        f"data d {{ target: y\nrows {{\n| x | y |\n{rows}}} }}\ntree t {{ learn: d }}"
    )
    viewer = serve(path)
    assert 'y = "big"' in call(viewer, "t", x=9)["explanation"]
    [dial] = viewer.reply("outline", {"edition": 1, "block": "t"})["inputs"]
    assert (dial["low"], dial["high"]) == (2, 12)


def test_mistakes_in_the_command_get_messages(serve, tmp_path):
    (model := tmp_path / "a.model").write_text("const a = 1")
    (alias := tmp_path / "a.html").hardlink_to(model)
    for words, message in [
        ([TIPPER, "--port", serve(TIPPER).server_address[1]], "Can't listen on port"),
        ([TIPPER, "--block", "nope"], "no block `nope`"),
        ([tmp_path / "absent.model"], "Can't read this file"),
        ([model, "--out", alias], "won't be replaced"),
    ]:
        result = CliRunner().invoke(app, ["view", "--no-browser", *map(str, words)])
        assert result.exit_code and message in result.output
    assert CliRunner().invoke(app, ["view", str(model), "--out", str(tmp_path / "report.html")]).exit_code == 0
    assert (tmp_path / "report.html").read_text(encoding="utf-8").lower().startswith("<!doctype html>")


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize("debug", ["", "1"])
def test_a_fault_of_ours_is_told_alike_by_the_page_and_the_command(debug, serve, monkeypatch, capsys):
    monkeypatch.setenv("RULELANG_DEBUG", debug)
    monkeypatch.setattr("rulelang.model.Checked", lambda *_: 1 / 0)
    [message] = json.loads(fetch(serve(TIPPER).url, "status")[1])["errors"]
    printed = CliRunner().invoke(app, ["run", str(TIPPER)]).stderr
    assert "ZeroDivisionError" in message and "RULELANG_DEBUG=1 shows where" in message and message in printed
    assert ("Traceback" in capsys.readouterr().err) == ("Traceback" in printed) == bool(debug)


def test_the_browser_is_not_handed_the_token_and_ctrl_c_ends_cleanly(tmp_path):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > "{tmp_path}/opened"\n')
    browser.chmod(0o700)
    command = [sys.executable, "-P", "-m", "rulelang", "view", ROOT / "examples/fan.fis"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"BROWSER": str(browser)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509 - a background job ignores it
    ) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert json.loads(fetch(url, "status")[1])["blocks"] == [["fan", "fuzzy"]]
            until(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text())
            page = Path(urlsplit((tmp_path / "opened").read_text().strip()).path)
            assert url in page.read_text() and page.parent.stat().st_mode & 0o077 == 0
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=30)[1], process.returncode, page.exists()) == ("", 0, False)
        finally:
            process.kill()
