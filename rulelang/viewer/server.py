"""Serves the page and its numbers on loopback, to whoever has the secret address and to nobody else."""

import json
import re
import secrets
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from socketserver import ThreadingTCPServer
from threading import Event, Thread
from typing import Any
from urllib.parse import quote

from rulelang.errors import Error
from rulelang.stdlib.limits import LARGEST_REQUEST
from rulelang.support.diagnostics import messages_of
from rulelang.viewer.watcher import Watcher
from rulelang.viewer.workbench.questions import PREFIX, is_bench_request

HOST = "127.0.0.1"
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Viewer(ThreadingTCPServer):
    """Port 0 is any free one. `block` is the one that the page starts with."""

    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # There it would let two programs share a port.
    request_queue_size = 64

    def __init__(self, watcher: Watcher, title: str, block: str | None = None, port: int = 0) -> None:
        try:
            super().__init__((HOST, port), _Handler)
        except OSError as error:
            hint = "Choose another with --port, or leave that out to get a free one."
            raise Error(f"Can't listen on port {port}: {error.strerror}. {hint}") from error
        self.watcher, self.title, self.block = watcher, title, block
        self.token, port = secrets.token_urlsafe(24), self.server_address[1]
        self.url = f"http://{HOST}:{port}/{self.token}/"
        if edition := watcher.status.edition:
            first = block or next(iter(edition.blocks or edition.simulations), "")
            self.url += f"workbench.html?simulation={quote(first)}" * (first in edition.simulations)
        # Read once, so that no request ever names a path on the disk.
        self.assets = {each.name: each.read_bytes() for each in (files(__package__) / "static").iterdir()}
        head = self.assets.pop("head.html")
        self.assets |= {name: head + rest for name, rest in self.assets.items() if name.endswith(".html")}

    def serve_forever(self, poll_interval: float = 0.1) -> None:
        stop = Event()
        follower = Thread(target=self.watcher.follow, args=(stop,), daemon=True)
        follower.start()
        Thread(target=self.watcher.prove, args=(stop,), daemon=True).start()
        try:
            super().serve_forever(poll_interval)
        finally:
            stop.set()
            follower.join(1)  # Python may abort if it ends while a thread waits in native code.

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # A page may be closed at any moment.
            super().handle_error(request, client_address)

    def status(self) -> dict[str, Any]:
        status = self.watcher.status
        edition = status.edition
        found = edition.survey if edition else None
        return {
            "title": self.title,
            "first": self.block,
            "edition": edition.number if edition else 0,
            "blocks": list(edition.blocks.items()) if edition else [],
            "simulations": list(edition.simulations) if edition else [],
            "searches": edition.benches.searches() if edition else [],
            "errors": status.errors,
            "is_loading": status.is_loading,
            "checks": found and {"warnings": list(map(str, found.warnings)), "notes": found.notes},
        }

    def reply(self, question: str, request: dict[str, Any]) -> dict[str, Any]:
        edition = self.watcher.status.edition
        if edition is None or edition.number != request["edition"]:
            return {"is_stale": True}
        try:
            if question.startswith(PREFIX):
                return edition.benches.reply(question, request)
            view = edition.view(request["block"])
            if question == "outline":
                return view.outline
            if question == "call":
                return view.call(request["inputs"], request.get("state", ()))
            if question == "gaps":
                return view.gaps
            if question == "step":
                return view.step(request["inputs"], request["state"], request["count"], request["until_move"])
            return view.surface(request["inputs"], request["over"])
        except Exception as error:  # noqa: BLE001 - the page shows it, and the viewer goes on
            errors = messages_of(error)
            return {"errors": errors} if edition is self.watcher.status.edition else {"is_stale": True}


def _is_well_formed(question: str, request: Any) -> bool:
    match question, request:
        case "outline" | "gaps", {"edition": int(), "block": str()}:
            return True
        case "call", {"edition": int(), "block": str(), "inputs": dict()}:
            return _is_state(request.get("state", []))
        case "step", {"edition": int(), "block": str(), "inputs": dict(), "count": int(), "until_move": bool()}:
            return _is_state(request.get("state"))
        case "surface", {"edition": int(), "block": str(), "inputs": dict(), "over": list(over)}:
            return all(map(_is_side, over))
    return is_bench_request(question, request)


def _is_state(state: Any) -> bool:
    return isinstance(state, list) and all(isinstance(each, str) for each in state)


def _is_side(side: Any) -> bool:
    match side:
        case {"name": str(), "low": int() | float() as low, "high": int() | float() as high}:
            return -1e300 < low <= high < 1e300
    return False


class _Handler(BaseHTTPRequestHandler):
    server: Viewer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # else each reply waits 40 ms
    timeout = 60

    def do_GET(self) -> None:
        if (name := self._admitted()) is None:
            return
        if name == "status":
            self._send_json(self.server.status())
        elif (name := name or "index.html") in self.server.assets:
            self._send(HTTPStatus.OK, _TYPES[name.rpartition(".")[2]], self.server.assets[name])
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")

    def do_POST(self) -> None:
        if (question := self._admitted()) is None:
            return
        length = self.headers.get("Content-Length", "")
        if not (length.isascii() and length.isdigit()):
            return self._refuse(HTTPStatus.LENGTH_REQUIRED, "A request must state its length.")
        if float(length) > LARGEST_REQUEST:
            message = f"A request may have at most {LARGEST_REQUEST:,} bytes."
            return self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
        try:
            request = json.loads(self.rfile.read(int(length)))
        except (ValueError, RecursionError):
            request = None
        if not _is_well_formed(question, request):
            return self._refuse(HTTPStatus.BAD_REQUEST, "This is not a request that the page makes.")
        self._send_json(self.server.reply(question, request))

    def _admitted(self) -> str | None:
        """What follows the token in the address, unless the request is refused.

        A site can point its own name at 127.0.0.1, but the browser then sends that name. The port is not compared,
        since an SSH tunnel may change it.
        """
        hosts = self.headers.get_all("Host", [])
        is_local = len(hosts) == 1 and re.fullmatch(r"(127\.0\.0\.1|localhost)(:[0-9]+)?", hosts[0])
        token, slash, rest = self.path.removeprefix("/").partition("?")[0].partition("/")
        if not is_local or any(each != f"http://{hosts[0]}" for each in self.headers.get_all("Origin", [])):
            self._refuse(HTTPStatus.FORBIDDEN, "This viewer answers only its own page, on this computer.")
        elif not (slash and secrets.compare_digest(token.encode(), self.server.token.encode())):
            self._refuse(HTTPStatus.FORBIDDEN, "Open the whole address that `rulelang view` printed.")
        else:
            return rest
        return None

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self.close_connection = True  # its body may be unread
        self._send(status, "text/plain", message.encode())

    def _send_json(self, data: Any) -> None:
        self._send(HTTPStatus.OK, "application/json", json.dumps(data, separators=(",", ":")).encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        headers = _HEADERS | {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (headers | ({"Connection": "close"} if self.close_connection else {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: Any) -> None:
        """A log would hold the token."""
