"""Listens on loopback until it is told to stop."""

import gc
import logging
import secrets
import signal
import socket
import threading
from typing import NoReturn

from waitress.server import create_server

from learners.errors import InputError
from storage.store.reader import Location
from sweeps.explorer.app import create_app
from sweeps.explorer.source import Source

LOOPBACK = "127.0.0.1"
THREADS = 12


class Server:
    def __init__(self, store: Location, port: int) -> None:
        """With port 0, the system chooses a free one."""
        self._source, token = Source(store), secrets.token_urlsafe(24)
        try:
            listener = socket.create_server((LOOPBACK, port))
        except OSError as error:
            raise InputError(f"Cannot listen on port {port}: {error.strerror}. Give --port another.") from error
        self.port = listener.getsockname()[1]
        self.address = f"http://{LOOPBACK}:{self.port}/?token={token}"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page asks for many figures at once
        self._app = create_app(self._source, token)
        self._server = create_server(
            self._app,
            sockets=[listener],
            threads=THREADS,
            channel_request_lookahead=1,  # so that it notices when a browser gives up
            max_request_body_size=1_000,
        )

    def run(self) -> None:
        """Returns after Ctrl-C or SIGTERM."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._stop)
        gc.freeze()  # what was imported need not be searched each time a snapshot is dropped
        threading.Thread(target=self._compile_templates, daemon=True).start()
        self._server.run()

    def _compile_templates(self) -> None:
        """While the user goes to the browser."""
        for name in self._app.jinja_env.list_templates():
            self._app.jinja_env.get_template(name)

    def _stop(self, *_: object) -> NoReturn:
        self._source.is_closing = True
        raise KeyboardInterrupt
