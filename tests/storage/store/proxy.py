"""A proxy on loopback that does to S3's requests what a bad network or a busy server would."""

import http.client
import re
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote

ERRORS = {403: "AccessDenied", 409: "ConditionalRequestConflict", 503: "SlowDown"}
FAULTS = ("lose request", "lose reply", "cut reply", "delay", 409, 503)


class Request(NamedTuple):
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def name(self):
        """That of the object, without its folders. It is "results" for a listing."""
        return unquote(self.target.partition("?")[0]).rpartition("/")[2]


def _disguised(text):
    """As under SSE-KMS, an ETag is no checksum. Doing this twice undoes it."""
    return re.sub(r"(?<![0-9a-f])[0-9a-f]{32}(?![0-9a-f])", lambda match: match[0][::-1], text)


class Proxy(ThreadingHTTPServer):
    """`fate` maps a request to None, one of FAULTS or ERRORS, or "hang". A delayed one waits for `land`."""

    def __init__(self, server_address):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address, self._upstream = f"http://127.0.0.1:{self.server_port}", server_address.removeprefix("http://")
        self.fate = lambda request: None
        self.log, self.delayed = [], []
        self.disguises_etags = False  # it breaks signatures, which moto does not check
        self.closed = threading.Event()
        self._one_at_a_time = threading.Lock()  # moto's conditional writes are not atomic
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def land(self):
        with suppress(IndexError):
            while True:
                self.forward(self.delayed.pop())

    def forward(self, request):
        headers = request.headers
        with self._one_at_a_time, closing(http.client.HTTPConnection(self._upstream)) as connection:
            if self.disguises_etags and "If-Match" in headers:
                headers = headers | {"If-Match": _disguised(headers["If-Match"])}
            connection.request(request.method, request.target, request.body, headers)
            reply = connection.getresponse()
            headers, body = dict(reply.getheaders()), reply.read()
        if self.disguises_etags:
            headers = {name: _disguised(value) if name.lower() == "etag" else value for name, value in headers.items()}
            body = re.sub(rb"<ETag>.*?</ETag>", lambda match: _disguised(match[0].decode()).encode(), body)
        return reply.status, headers, body


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        proxy, headers = self.server, {name: value for name, value in self.headers.items() if name != "Expect"}
        request = Request(self.command, self.path, headers, self.rfile.read(int(headers.get("Content-Length", 0))))
        fate = proxy.fate(request)
        proxy.log.append((request, fate))
        self.close_connection = True
        if fate == "hang":
            proxy.closed.wait(60)
        elif fate == "delay":
            proxy.delayed.append(request)
        elif fate in ERRORS:
            self.reply(fate, {}, f"<Error><Code>{ERRORS[fate]}</Code></Error>".encode())
        elif fate != "lose request":
            reply = proxy.forward(request)
            if fate != "lose reply":
                self.reply(*reply, is_cut=fate == "cut reply")

    do_GET = do_PUT = do_DELETE = serve

    def reply(self, status, headers, body, is_cut=False):
        self.send_response_only(status)
        own = {"content-length": len(body), "connection": "close"}
        for name, value in headers.items():
            if name.lower() not in (*own, "transfer-encoding"):
                self.send_header(name, value)
        for name, value in own.items():
            self.send_header(name, value)
        with suppress(OSError):
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if is_cut else body)

    def log_message(self, *_):
        pass
