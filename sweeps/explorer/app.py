"""The application: its guards, its errors and its pages."""

import secrets
from typing import Any

import duckdb
from flask import Flask, Response, make_response, render_template, request
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException, SecurityError

from learners.errors import InputError
from storage.store.places.folder import StoreError
from sweeps.explorer import addresses, wording
from sweeps.explorer.pages import beside, console, maps, models, overview, panels
from sweeps.explorer.source import NoSweeps, Source, Unwanted

LOCAL_HOSTS = ["127.0.0.1", "localhost", "[::1]"]  # on any port, since a tunnel may have another
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
CLIENT_LEFT = 499


def create_app(source: Source, token: str) -> Flask:
    app = Flask(__package__)
    app.config["TRUSTED_HOSTS"] = LOCAL_HOSTS
    app.extensions["source"] = source
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals |= {"link": addresses.link, "here": addresses.here, "pin_keys": addresses.pin_keys}
    app.jinja_env.globals["source"] = source
    app.jinja_env.filters |= wording.FILTERS
    for module in (overview, maps, panels, beside, models, console):
        app.register_blueprint(module.page)

    # The token is in every address and in no cookie, which the browser would give to any other port of this machine.
    @app.url_defaults
    def add_token(_: str, values: dict[str, Any]) -> None:
        values["token"] = token

    @app.before_request
    def check_the_visitor() -> Response | None:
        """A refusal is plain text, since a page would give the token away."""
        if isinstance(request.routing_exception, SecurityError):
            return _plain("The explorer answers only to 127.0.0.1 and localhost.", 400)
        if not secrets.compare_digest(request.args.get("token", "").encode(errors="replace"), token.encode()):
            return _plain(
                "Open the address that `sweeps serve` printed, with its token. Each start has a new one.", 403
            )
        return None

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        if request.endpoint == "static" and response.status_code == 200:  # its address changes with the token
            response.headers["Cache-Control"] = "private, max-age=86400"
        return response

    for kind in (InputError, StoreError, duckdb.Error, NoSweeps, Unwanted, HTTPException):
        app.register_error_handler(kind, _explain)
    return app


def _plain(text: str, status: int) -> Response:
    return Response(text, status, mimetype="text/plain")


def _explain(error: Exception) -> Response:
    if isinstance(error, Unwanted):
        return _plain("The explorer was stopped.", CLIENT_LEFT)  # only then is anyone left to read it
    if isinstance(error, NoSweeps):
        return make_response(render_template("empty.html"))
    if isinstance(error, HTTPException):
        message, status = str(error.description), error.code or 500
    else:
        message, status = str(error), 503 if isinstance(error, StoreError) else 400
    if request.accept_mimetypes.best != "text/html":
        return _plain(message, status)
    return make_response(render_template("error.html", message=message), status)
