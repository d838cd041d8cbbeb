"""The report in Chromium: on a desktop, on a phone and in print."""

import pytest

from tests.sweeps.explorer.test_browser import SCREENS, browser  # noqa: F401
from tests.sweeps.planted import planted, steps
from tests.sweeps.report.test_report import ODD_LABELS

pytestmark = pytest.mark.drill
LONG = "an_item_with_a_label_that_goes_on_and_on_and_on_without_any_place_at_which_to_break"
A4_TEXT = {"width": 680, "height": 1000}  # pixels, within the margins
SHOWN = "[...document.querySelectorAll('main [data-group]')].filter(each => each.offsetHeight)"
LEAST_POINTS = 9  # of any text in a figure


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder, labels = tmp_path_factory.mktemp("page"), [*ODD_LABELS, LONG]
    grid = {"x": steps(3), "y": steps(2), "mode": ["plain", ODD_LABELS[0]]}
    options = {"data": {"scheme": ["contiguous", "shuffled"]}, "name": ODD_LABELS[0], "seed": [1, 2]}
    options["expect"] = {"findings": [{"months": 6, "item": labels[0], "detected": True}]}
    results = planted(folder, "rises(3)", "rises(2 + x + y)", "rises(5)", learner=grid, labels=labels, **options)
    return results.report(folder / "report.html").as_uri()


@pytest.fixture(params=SCREENS)
def page(request, browser, address):  # noqa: F811
    with browser.new_page(viewport=SCREENS[request.param]) as page:
        faults = []
        page.on("pageerror", faults.append)
        page.goto(address)
        yield page
        assert not faults


def state(page):
    """The groups of all that shows, which must be the menu's; and the map that shows, which must be its menu's."""
    group, parameters = page.input_value("#group"), page.input_value("#phases select")
    assert set(page.evaluate(f"{SHOWN}.map(each => each.dataset.group)")) == {group}
    assert (
        page.eval_on_selector("#phases figure:not([hidden])", "it => JSON.parse(it.dataset.choices).Parameters")
        == parameters
    )
    return group.rpartition(", ")[2], parameters


def test_the_first_screen_has_the_answer_and_its_figure_and_names_stay_text(page):
    assert page.title() == f"{ODD_LABELS[0]}: robustness report"
    assert all(label in page.inner_text(".answer") for label in ODD_LABELS)
    assert page.locator("#lead img").bounding_box()["y"] < page.viewport_size["height"] - 100
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")


def test_one_menu_chooses_the_group_everywhere_and_history_keeps_all_in_step(page):
    assert state(page) == ("contiguous", "x × mode")
    page.select_option("#phases select", "y × mode")
    page.focus("#group")
    page.keyboard.press("ArrowDown")
    assert state(page) == ("shuffled", "y × mode")
    page.click("nav >> text=Each pair of items")
    assert 0 <= page.locator("#pairs h2").bounding_box()["y"] < 200
    page.reload()
    assert state(page) == ("shuffled", "y × mode")
    page.goto("about:blank")
    for wanted in [("shuffled", "y × mode")] * 2 + [("contiguous", "y × mode"), ("contiguous", "x × mode")]:
        page.go_back()
        assert state(page) == wanted
    page.go_forward()
    assert state(page) == ("contiguous", "y × mode")
    with page.expect_download() as download:
        page.click("#phases figure:not([hidden]) .save")
    assert download.value.suggested_filename.endswith("contiguous-y-mode.svg")


def test_the_page_fits_the_screen_and_no_figure_has_tiny_text(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    scales = page.evaluate("[...document.images].filter(it => it.offsetWidth).map(it => it.width / it.naturalWidth)")
    assert min(scales) * LEAST_POINTS * 96 / 72 >= 9


def test_print_cuts_no_table(page):
    page.set_viewport_size(A4_TEXT)
    page.emulate_media(media="print")
    ends = page.evaluate("[...document.querySelectorAll('table, img')].map(each => each.getBoundingClientRect().right)")
    assert len(ends) > 10
    assert max(ends) <= A4_TEXT["width"]
