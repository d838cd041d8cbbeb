"""The explorer on a million settings, timed in Chromium. Needs Pearl-Brent, `chromium` and the extra `browser`.

Each line has a median, and then the CPU seconds of the server and of the browser.
Given a folder, it keeps its store there, and uses it again.
"""

import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil
from evidence import GRID
from measuring import SWEEPS, report
from playwright.sync_api import Page, sync_playwright
from queries import kept, run_specs

from sweeps.studies import STUDIES

ROUNDS, CLICKS = 3, 20
QUIET = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# The page's own clock, from the user's act until no picture is still to come.
STOPWATCH = """
for (const act of ["click", "change"]) addEventListener(act, () => { window.began = performance.now(); }, true);
window.began = 0;
for (const step of ["shown", "drawn"]) addEventListener(step, () => queueMicrotask(() => setTimeout(() => {
  if (!document.querySelector(".picture.loading, html.busy")) window.finish?.(performance.now() - window.began);
})), true);
window.arm = () => { window.taken = new Promise(resolve => { window.finish = resolve; }); };
arm();
"""


class Timing(NamedTuple):
    seconds: float
    server_cpu_seconds: float
    browser_cpu_seconds: float


def make_store(store: Path) -> None:
    study = STUDIES["suffix-robustness"]
    rest = study[study.index("[items]") : study.index("reference =")] + study[study.index("findings = [") :]
    run_specs(store, {"million": GRID.format(learner='name = "affix"', steps=100) + rest})


@contextmanager
def serving(store: Path) -> Iterator[tuple[str, psutil.Process]]:
    line = [*SWEEPS, "serve", "--store", store]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield server.stdout.readline().strip(), psutil.Process(server.pid)
        finally:
            server.terminate()


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:4])


def browser_cpu_seconds() -> float:
    return sum(cpu_seconds(each) for each in psutil.Process().children(recursive=True) if "chromium" in each.name())


def timing(page: Page, server: psutil.Process, act: Callable[[], object]) -> Timing:
    page.evaluate("window.arm?.()")
    server_before, browser_before = cpu_seconds(server), browser_cpu_seconds()
    act()
    seconds = page.evaluate("taken") / 1_000
    taken = Timing(seconds, cpu_seconds(server) - server_before, browser_cpu_seconds() - browser_before)
    if page.locator(".warning:visible").count() or page.locator(".picture:not(:has(img))").count():
        raise SystemExit(f"The page shows a fault: {page.locator('.warning:visible').all_inner_texts()}")
    return taken


def report_median(what: str, timings: list[Timing], target: str = "") -> None:
    seconds, server, browser = (statistics.median(each) for each in zip(*timings, strict=True))
    report(what, f"{seconds:.2f} s, at most {max(timings).seconds:.2f}; CPU {server:.2f} + {browser:.2f}", target)


def first_screens(page: Page, store: Path) -> None:
    """Each is the first request to a new server."""
    starts, lists, maps = [], [], []
    for _ in range(ROUNDS):
        for path, timings in [("/?", lists), ("/map?", maps)]:
            started = time.perf_counter()
            with serving(store) as (address, server):
                starts.append(Timing(time.perf_counter() - started, cpu_seconds(server), 0))
                timings.append(timing(page, server, partial(page.goto, address.replace("/?", path))))
                page.goto("about:blank")
    report_median("from the command to its address", starts)
    report_median("the first screen: the sweeps", lists, "2 s")
    report_median("  or else the map, with a setting's curves and findings", maps, "2 s")


def clicks(page: Page, store: Path) -> None:
    with serving(store) as (address, server):
        timed = partial(timing, page, server)
        timed(partial(page.goto, address.replace("/?", "/map?")))
        box, chance = page.locator("#map").bounding_box(), random.Random(1)
        shares = [(chance.uniform(0.15, 0.95), chance.uniform(0.15, 0.65)) for _ in range(CLICKS)]
        places = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in shares]
        timings = [timed(partial(page.mouse.click, *place)) for place in places]
        report_median("a click on the map, until its curves and findings show", timings, "0.3 s")
        for what, menu, values in [
            ("another value of the third weight", "set.w_reliability", ["10", "30", "70"]),
            ("colouring by verdict or likelihood", "colour", ["verdict", "likelihood", "matched"]),
            ("colouring by a score", "colour", ["=score -z/-s", "=score -ɪŋ", "=score -d/-t"]),
        ]:
            report_median(what, [timed(partial(page.select_option, f"[name='{menu}']", each)) for each in values])
        report("the server's memory", f"{server.memory_info().rss / 1e6:,.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        store = kept(Path(sys.argv[1] if sys.argv[1:] else scratch, "million"), make_store)
        with playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET) as browser:
            page = browser.new_page(viewport={"width": 1400, "height": 900})
            page.add_init_script(STOPWATCH)
            first_screens(page, store)
            clicks(page, store)


if __name__ == "__main__":
    main()
