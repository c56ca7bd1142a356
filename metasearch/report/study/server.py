"""Serving optuna-dashboard to this computer alone, as it has no login and can delete studies."""

import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from metasearch.storage.database import Database
from metasearch.support.errors import MetasearchError

_HOST = "127.0.0.1"
#: The allowed Host headers. Any port will do, as an ssh tunnel may have another.
_THIS_COMPUTER = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_REFUSAL = b"The dashboard answers only its own pages, at localhost, 127.0.0.1 or [::1].\n"
_App = Callable[[dict[str, Any], Callable], Iterable[bytes]]


class _Server(ThreadingMixIn, WSGIServer):
    """A threaded WSGI server, as one idle browser connection would hang a plain one."""

    daemon_threads = True
    request_queue_size = 64
    # On Windows this would let a second dashboard take a port that is in use.
    allow_reuse_address = sys.platform != "win32"


class _QuietHandler(WSGIRequestHandler):
    """A request handler that logs nothing."""

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _for_own_pages(app: _App) -> _App:
    """Wrap `app` so that it refuses requests from any page but its own.

    Listening on loopback does not keep out a foreign page in the user's browser.

    Such a page gives itself away by its Origin or, if its name leads here, by the Host.
    """

    def guarded(request: dict[str, Any], respond: Callable) -> Iterable[bytes]:
        host = request.get("HTTP_HOST", "").lower()
        own_origin = f"http://{host}"
        if (
            _THIS_COMPUTER.fullmatch(host)
            and request.get("HTTP_ORIGIN", own_origin).lower() == own_origin
        ):
            return app(request, respond)
        respond("403 Forbidden", [("Content-Type", "text/plain")])
        return [_REFUSAL]

    return guarded


def serve(database: Database, port: int) -> None:
    """Serve the dashboard until interrupted. Port 0 takes any free one."""
    if not 0 <= port <= 65535:
        raise MetasearchError(f"There is no port {port}. Pass a --port from 1 to 65535.")
    try:
        server = _Server((_HOST, port), _QuietHandler)
    except OSError as error:
        raise MetasearchError(
            f"Cannot listen on port {port}: {error.strerror}. "
            "Choose another with --port; --port 0 takes any free one."
        ) from None
    with server, suppress(KeyboardInterrupt):
        from metasearch.report.study.dashboard_app import DashboardApp

        server.set_app(_for_own_pages(DashboardApp(database)))
        print(f"Dashboard: http://{_HOST}:{server.server_port}/ (Ctrl-C stops it)", flush=True)
        server.serve_forever()
