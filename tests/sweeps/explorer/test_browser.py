"""The explorer in Chromium, by mouse and by keyboard, at the widths of a desktop and a phone."""

import json
import re
import shutil
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.examples import value
from tests.sweeps.explorer.test_guards import ENDLESS
from tests.sweeps.explorer.visiting import ODD_LABELS, serving
from tests.sweeps.planted import planted

pytestmark = pytest.mark.drill
QUIET = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
SCREENS = {"desktop": {"width": 1400, "height": 900}, "phone": {"width": 360, "height": 740}}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the extra `browser`")
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=program, args=QUIET) as opened:
        yield opened


@pytest.fixture(scope="module")
def address(grid):
    with serving(grid.store.folder.path) as (_, printed):
        yield printed


@pytest.fixture(params=SCREENS)
def page(request, browser, address):
    """Fails the test on any fault of a script, breach of the page's policy, or request to another place."""
    with browser.new_page(viewport=SCREENS[request.param], has_touch=request.param == "phone") as page:
        faults = []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda asked: re.match(r"(blob:)?http://127.0.0.1:", asked.url) or faults.append(asked.url))
        page.goto(address)
        yield page
        assert not faults


def settled(page):
    page.locator("html.busy, .picture.loading, .picture:empty").first.wait_for(state="detached")
    assert page.title() != "run"
    assert page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    return page


def chosen(page, grid):
    (setting,) = parse_qs(urlsplit(settled(page).url).query)["at"]
    x, y, z = value(grid, f"SELECT x, y, z FROM settings WHERE setting = '{setting}'")
    assert f"x = {x:g} y = {y:g} z = {z:g}" in page.locator("#setting .values").first.inner_text()
    return x, y, z


def colour_at(page, x, y):
    """That of the picture itself, at a place in the window."""
    return page.evaluate(
        """([x, y]) => {
          const image = document.querySelector("#map img"), box = image.getBoundingClientRect();
          const pen = new OffscreenCanvas(box.width, box.height).getContext("2d");
          pen.drawImage(image, 0, 0, box.width, box.height);
          return [...pen.getImageData(x - box.left, y - box.top, 1, 1).data.slice(0, 3)];
        }""",
        [x, y],
    )


def test_by_mouse_from_the_sweeps_to_a_comparison_and_back(page, grid):
    page.get_by_role("link", name="Explore").click()
    settled(page).select_option("[name=colour]", "verdict")
    box = settled(page).locator("#map").bounding_box()
    corner = box["x"] + 0.9 * box["width"], box["y"] + 0.3 * box["height"]
    page.mouse.move(*corner)
    assert page.locator(".tip").inner_text() == "x = 1\ny = 1\nholds"
    assert colour_at(page, *corner) == [0x00, 0x72, 0xB2]
    page.mouse.click(*corner)
    assert chosen(page, grid) == (1, 1, 0)
    frame = page.locator(".chosen").bounding_box()
    assert 0 < corner[0] - frame["x"] < frame["width"]
    assert 0 < corner[1] - frame["y"] < frame["height"]
    assert ODD_LABELS[1] in page.locator(".ordering").inner_text()
    assert page.locator("#setting img").count() == 2
    if page.viewport_size == SCREENS["phone"]:
        page.tap("#see-setting")
    assert 0 <= page.locator("#pin").bounding_box()["y"] < 200

    page.select_option("[name='set.z']", label="1")
    assert chosen(page, grid) == (1, 1, 1)
    for step, z in [(page.go_back, 0), (page.reload, 0), (page.go_forward, 1)]:
        step()
        page.locator("#setting .values").first.filter(has_text=f"z = {z}").wait_for()
        assert chosen(page, grid) == (1, 1, z)
        assert (page.input_value("[name='set.z']"), page.input_value("[name=colour]")) == (str(z), "verdict")
        assert f"z = {z}" in page.locator("#map img").get_attribute("alt")

    page.select_option("[name=x]", "y")
    assert settled(page).input_value("[name=y]") == "x"
    page.click("#pin")
    settled(page).select_option("[name='set.z']", label="0")
    settled(page).click("#pin")
    assert settled(page).locator(".pinned").all_inner_texts() == ["2"]
    page.get_by_role("link", name="Compare").click()
    assert settled(page).locator(".columns h2").all_inner_texts() == ["1. z = 1", "2. z = 0"]
    assert page.locator(".picture img").count() == 5
    page.click("#adding summary")
    page.check("#adding input")
    assert settled(page).locator("#pinned tbody tr").count() == 3
    page.locator(".unpin").first.click()
    assert settled(page).locator("#pinned tbody tr").count() == 2
    page.click("#to-models")
    assert "chance" in settled(page).locator("#ranking").inner_text()


def tab_to(page, selector):
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    raise AssertionError(f"The keyboard cannot reach {selector}")


def test_by_keyboard_alone(page, grid):
    tab_to(page, ".sweep .button")
    page.keyboard.press("Enter")
    tab_to(settled(page), "[name='set.z']")
    page.keyboard.press("ArrowDown")
    assert chosen(page, grid) == (0, 0, 1)
    tab_to(page, "#map")
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowUp", "p"):  # with no wait between them
        page.keyboard.press(key)
    page.wait_for_selector(".pinned")
    assert chosen(page, grid) == (1, 1, 1)
    page.keyboard.press("ArrowLeft")
    assert chosen(page, grid) == (0.5, 1, 1)
    assert page.locator(".pins .chip").inner_text().startswith("1. mode = plain, x = 1, y = 1, z = 1")
    page.go_back()
    page.locator("#setting .values").first.filter(has_text="x = 1").wait_for()
    assert page.locator(".pinned").count() == 1
    for kind, start in [("svg", b"<?xml"), ("pdf", b"%PDF")]:
        tab_to(page, f"[download='map.{kind}']")
        with page.expect_download() as saved:
            page.keyboard.press("Enter")
        assert saved.value.path().read_bytes().startswith(start)
    tab_to(page, ".sql summary")
    page.keyboard.press("Enter")
    tab_to(page, ".sql a")
    page.keyboard.press("Enter")
    page.locator("#rows").filter(has_text="6 rows").wait_for()


def test_the_console_runs_cancels_and_saves(page):
    page.click("#to-console")
    settled(page).fill("#q", "SELECT DISTINCT ")
    page.click("summary:text-is('onsets')")
    page.click("details[open] button:text-is('item')")
    page.keyboard.type(" FROM onsets ORDER BY 1")
    page.keyboard.press("Control+Enter")
    page.wait_for_selector("#rows td")
    assert settled(page).locator("#rows td").all_inner_texts() == ODD_LABELS
    with page.expect_download() as saved:
        page.click("[data-name='rows.json']")
    assert json.loads(saved.value.path().read_text()) == [{"item": label} for label in ODD_LABELS]

    page.fill("#q", ENDLESS)
    page.get_by_role("button", name="Run").click()
    page.locator("#running").filter(has_text="Running: 1 s").wait_for()
    page.click("#cancel")
    page.locator("#running").filter(has_text="Cancelled").wait_for()
    page.go_back()
    page.wait_for_selector("#rows td")
    assert page.input_value("#q") == "SELECT DISTINCT item FROM onsets ORDER BY 1"
    page.fill("#q", "FROM onset")
    page.keyboard.press("Control+Enter")
    assert "onsets" in page.locator("#rows .warning").inner_text()
    page.reload()
    assert "onsets" in page.locator("#rows .warning").inner_text()


def test_a_page_follows_a_run_and_says_when_the_server_has_gone(browser, tmp_path):
    (tmp_path / "store").mkdir()
    with browser.new_page() as page:
        with serving(tmp_path / "store") as (_, printed):
            page.goto(printed)
            assert "no sweeps yet" in page.inner_text("main")
            seen = "new MutationObserver(() => window.seen += document.body.innerText)"
            page.evaluate(f"{seen}.observe(document.body, {{subtree: true, childList: true, characterData: true}})")
            planted(tmp_path, "rises(3)", "rises(4) + bool(__import__('time').sleep(1.5))")
            page.wait_for_selector(".finished")
            assert re.search(r"Running.*?[1-5] of 6 trials, 0:00:\d\d left", page.evaluate("seen"), re.DOTALL)
        assert "does not answer" in page.wait_for_selector("#trouble").inner_text()
