import io
import re
import signal
import socket
import time
import urllib.request
from urllib.parse import quote, urlsplit

import psutil
import pyarrow.parquet as pq
import pytest

from tests.examples import command, files_in, wait_until
from tests.sweeps.explorer.visiting import ODD_LABELS, TOKEN, Page, serving

PAGES = ["/", "/map", "/beside", "/models", "/sql"]
ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000000)"


def test_every_route_needs_the_token_and_a_local_host(visitor):
    routes = visitor.client.application.url_map.iter_rules()
    paths = [re.sub(r"<any\((\w+).*?>", r"\1", rule.rule).replace("<path:filename>", "map.js") for rule in routes]
    for path in [*paths, "/absent"]:
        refusals = [visitor.client.get(path + query) for query in ("", "?token=", "?token=é", f"?token={TOKEN}x")]
        assert {response.status_code for response in refusals} == {403}
        refusals.append(visitor.client.get(f"{path}?token={TOKEN}", headers={"Host": "localhost.example"}))
        assert refusals[-1].status_code == 400
        assert not any(TOKEN in response.text for response in refusals)
        assert visitor.client.post(f"{path}?token={TOKEN}").status_code in (404, 405)
    assert visitor.client.get(f"/?token={TOKEN}", headers={"Host": "localhost:9000"}).status_code == 200


def test_pages_load_nothing_from_outside_and_names_stay_text(visitor, grid):
    before = files_in(grid.store.folder.path)
    pins = visitor.page("/beside", add=f".{ODD_LABELS[0]}", each="mode").pins
    query = f"SELECT item FROM onsets -- </textarea>{ODD_LABELS[0]}"
    for path in [*PAGES, "/sql/rows"]:
        page = Page(response := visitor.get(path, pin=pins, q=query))
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert all(link.startswith("/") for link in page.found(r' (?:src|href|data-source)="([^"]+)"'))
        assert "<img" not in page.markup
        assert ODD_LABELS[0] in page.text
    assert files_in(grid.store.folder.path) == before


@pytest.mark.parametrize(
    ("path", "values", "message"),
    [
        ("/map", {"sweep": "other"}, 'has no sweep "other"'),
        ("/map", {"at": "0" * 16}, "has no setting"),
        ("/map", {"at": "' OR 1"}, "has no setting"),
        ("/map", {"set__x": "7"}, "from 0 to 2"),
        ("/map", {"near__x": "nan"}, "Give x a number"),
        ("/map", {"pin": list(map(str, range(25)))}, "at most 24"),
        ("/map/picture", {"width": "99999"}, "from 200 to 1,600"),
        ("/panels/figure.svg", {"section": "other"}, "no such figure"),
        ("/beside", {"add": ".", "each": "mod"}, 'Did you mean "mode"?'),
    ],
)
def test_a_bad_address_is_explained(visitor, path, values, message):
    page = Page(visitor.get(path, **values))
    assert (page.status, message in page.text) == (400, True)


def test_a_lost_pin_or_a_stray_value_blocks_nothing(visitor):
    page = visitor.page("/map", pin=f"{'0' * 16}.gone", colour="gone", x="gone", _external="1", endpoint="static")
    assert "A pin is left out" in page.text
    assert page.pictures


def test_the_console_only_reads_the_store(visitor, grid, tmp_path):
    (other := tmp_path / "other.csv").write_text("a\n1\n")
    for query in [f"FROM '{other}'", f"COPY (SELECT 1) TO '{tmp_path}/new.csv'", "DROP VIEW orders", "FROM nothing"]:
        assert visitor.get("/sql/rows", q=query).status_code == 400
    assert visitor.get("/sql/rows.csv", q="SELECT error('late') FROM orders").status_code == 400
    assert list(tmp_path.iterdir()) == [other]
    assert "The first 1,000 rows" in visitor.page("/sql/rows", q="FROM range(1000000000000)").text
    assert "1 row." in visitor.page("/sql/rows", q="FROM verdict_shares").text
    with visitor.get("/sql/rows.parquet", q="FROM orders ORDER BY ALL") as response:
        assert pq.read_table(io.BytesIO(response.data)).to_pylist() == grid.rows("FROM orders ORDER BY ALL")
    with visitor.get("/sql/rows.csv", q="SELECT '=cmd|x' AS a") as response:
        assert (response.text, response.headers["X-Guarded-Cells"]) == ('a\n"\'=cmd|x"\n', "1")


def test_the_console_lists_every_view_and_column(visitor, grid):
    page = visitor.page("/sql")
    assert set(page.found(r"<summary>(\w+)</summary>")) == {name for (name,) in grid.sql("SHOW TABLES").fetchall()}
    assert {*grid.sql("FROM onsets").columns, *grid.sql("FROM census").columns} <= set(page.found(r">(\w+)</button>"))


@pytest.mark.drill
def test_the_server_listens_on_loopback_and_drops_a_query_that_is_given_up(grid):
    with serving(grid.store.folder.path) as (process, address):
        server, place = psutil.Process(process.pid), urlsplit(address)
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", address)
        assert {each.laddr for each in server.net_connections() if each.status == "LISTEN"} == {
            ("127.0.0.1", place.port)
        }

        def cpu_seconds():
            return sum(server.cpu_times()[:2])

        def is_idle():
            before = cpu_seconds()
            time.sleep(0.3)
            return cpu_seconds() - before < 0.02

        with socket.create_connection(("127.0.0.1", place.port)) as browser:
            started = cpu_seconds()
            browser.sendall(
                f"GET /sql/rows?q={quote(ENDLESS)}&{place.query} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
            )
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as other_page:
                assert b"24 settings" in other_page.read()
            wait_until(lambda: cpu_seconds() > started + 1)
        wait_until(is_idle, 20)
        process.send_signal(signal.SIGTERM)
        assert process.wait(20) == 0


def test_a_store_that_does_not_exist_or_a_port_that_is_taken_is_refused(store):
    assert "There is no store" in command("serve", "--store", store).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in command("serve", "--store", store.parent, "--port", taken.getsockname()[1]).err
