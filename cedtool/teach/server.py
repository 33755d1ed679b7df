"""The server behind the page. It listens on loopback only, and reads no file on request."""

import asyncio
import logging
import os
import secrets
import sys
import webbrowser
from base64 import b64encode
from threading import Thread
from typing import Any

import orjson
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.web import Application, HTTPError, RequestHandler

from cedtool.core.errors import CedtoolError, UsageError
from cedtool.teach.screen import Screen
from cedtool.teach.session import Session

_LOOPBACK = "127.0.0.1"
_HOSTS = (_LOOPBACK, "localhost", "[::1]")  # on any port, as a tunnel may have its own
_LARGEST_REQUEST = 16_384

_log = logging.getLogger(__name__)


class _Site:
    """A browser is started with a `ticket`, which works once, since others can read its command."""

    def __init__(self, session: Session, screen: Screen) -> None:
        self.session, self.screen, self.finished = session, screen, asyncio.Event()
        self.token, self.ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)


class _Handler(RequestHandler):
    def initialize(self, site: _Site) -> None:
        self._site = site

    def set_default_headers(self) -> None:
        self.set_header("Cache-Control", "no-store")
        self.set_header("Referrer-Policy", "same-origin")
        self.set_header("X-Content-Type-Options", "nosniff")
        self.set_header("X-Frame-Options", "DENY")

    def prepare(self) -> None:
        request, site = self.request, self._site
        own = f"http://{request.host}"
        if request.host_name not in _HOSTS or request.headers.get("Origin", own) != own:
            raise HTTPError(403)
        token = self.get_query_argument("token", "").encode()
        if secrets.compare_digest(token, site.ticket.encode()):
            site.ticket = secrets.token_urlsafe(24)
            self.redirect(f"/?token={site.token}")
        elif not secrets.compare_digest(token, site.token.encode()):
            raise HTTPError(403)

    def write_error(self, status_code: int, **_: Any) -> None:
        self.set_header("Content-Type", "text/plain")
        cure = " Open the whole address that teach printed." * (status_code == 403)
        self.finish(f"{self._reason}.{cure}")

    def get(self, action: str) -> None:
        if action:
            raise HTTPError(404)
        self.finish(self._site.screen.page)

    async def post(self, action: str) -> None:
        try:
            reply = await self._reply(action, orjson.loads(self.request.body))
        except CedtoolError as error:
            reply = {"fault": error.with_flags}
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise HTTPError(400) from error
        self.set_header("Content-Type", "application/json")
        await self.finish(
            orjson.dumps(reply, lambda blob: b64encode(blob).decode(), orjson.OPT_SERIALIZE_NUMPY)
        )
        if action == "finish":
            self._site.finished.set()

    async def _reply(self, action: str, sent: Any) -> dict[str, Any]:
        session = self._site.session
        match action:
            case "standing":
                return await asyncio.wrap_future(session.standing())
            case "answer":
                at, start, end = map(int, sent["span"])
                session.answer(
                    (at, start, end), None if sent["label"] is None else str(sent["label"])
                )
            case "go":
                session.go_to(*map(int, sent["span"]))
            case "undo":
                session.undo()
            case "finish":
                return {}
            case _ if action != "state":
                raise HTTPError(404)
        try:
            clip = session.clip and self._site.screen.clip(session.clip)
        except CedtoolError as error:  # a clip that cannot be played can still be skipped
            clip = {"span": session.clip, "views": [], "fault": error.with_flags}
        return session.state() | {"clip": clip}


async def serve(session: Session, screen: Screen, port: int, opens_browser: bool) -> None:
    """Until the user finishes. The address goes to standard output."""
    try:
        sockets = bind_sockets(port, _LOOPBACK)
    except OSError as error:
        raise UsageError(
            f"--port {port} cannot be used ({error.strerror}). Give another."
        ) from None
    site, port = _Site(session, screen), sockets[0].getsockname()[1]
    # Requests are not logged, as their addresses hold the token.
    application = Application([(r"/(\w*)", _Handler, {"site": site})], log_function=lambda _: None)
    server = HTTPServer(application, max_body_size=_LARGEST_REQUEST)
    server.add_sockets(sockets)
    address = f"http://{_LOOPBACK}:{port}/?token="
    _log.info(
        "Open this page. From another machine, first: ssh -L %d:%s:%d HOST", port, _LOOPBACK, port
    )
    sys.stdout.write(f"{address}{site.token}\n")
    sys.stdout.flush()
    # With no desktop, Linux would start a text browser in this terminal.
    if opens_browser and (
        sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    ):
        Thread(target=webbrowser.open, args=[address + site.ticket], daemon=True).start()
    try:
        await site.finished.wait()
    finally:
        server.stop()
        await server.close_all_connections()
