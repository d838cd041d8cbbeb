"""Visits the explorer without a browser, or starts it for one."""

import html
import re
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

from sweeps.explorer.app import create_app
from sweeps.explorer.source import Source
from tests.examples import start

TOKEN = "the-token"
ODD_LABELS = ["<img src=x onerror=\"document.title='run'\">", "_$\\frac$ ' & --> </script>"]


class Page:
    def __init__(self, response):
        self.status, self.markup = response.status_code, response.text
        self.address = {name: values[-1] for name, values in parse_qs(urlsplit(response.request.url).query).items()}
        self.pins = parse_qs(urlsplit(response.request.url).query).get("pin", [])
        self.text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", self.markup)).split())

    def found(self, pattern):
        return [html.unescape(each) for each in re.findall(pattern, self.markup, re.DOTALL)]

    @property
    def pictures(self):
        return self.found(r'class="picture"[^>]*? data-source="([^"]*)"')

    @property
    def queries(self):
        return self.found(r"<pre>(.*?)</pre>")


class Visitor:
    def __init__(self, store):
        self.source = Source(store)
        self.client = create_app(self.source, TOKEN).test_client()

    def get(self, path, **values):
        values = {name.replace("__", "."): value for name, value in values.items()} | {"token": TOKEN}
        return self.client.get(path, query_string=values, follow_redirects=True, headers={"Accept": "text/html"})

    def page(self, path, **values):
        page = Page(self.get(path, **values))
        assert page.status == 200, page.text
        return page

    def picture(self, address):
        response = self.client.get(f"{address}&width=500")
        assert response.status_code == 200, response.text
        return response.json

    def cells(self, **values):
        """What the pointer finds at each place of a map."""
        places = self.picture(self.page("/map", **values).pictures[0])["places"]
        sides = [[side["levels"][cell][2] for cell in side["cells"]] for side in places["sides"]]
        return dict(zip(zip(*sides, strict=True), places["values"], strict=True))


@contextmanager
def serving(store):
    """Gives the process and the address that it prints."""
    with start("serve", "--store", store) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()
