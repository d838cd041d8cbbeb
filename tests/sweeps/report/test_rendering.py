import re
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure as PlainFigure
from matplotlib.ft2font import FT2Font

from sweeps.report.chart import Chart
from sweeps.report.drawing import finishing
from sweeps.report.rendering.fonts import SmallFonts
from sweeps.report.rendering.printer import printing
from sweeps.report.style import STYLE, canvas, legend, log_scale, named_ticks, panel

LONG = "a label that is long enough to need a legend of its own"


def lines_over_a_legend():
    figure, axes = panel("Utterances", "log probability")
    handles = {name: axes.plot([10, 100, 1000], [1e7, 2e7, top])[0] for name, top in [("-ɪŋ", 3e7), ("-z", 5e7)]}
    log_scale(axes, "x", [10, 100, 1000])
    legend(figure, handles, "Item")
    return figure


def slanted_names_over_a_legend():
    figure, axes = panel("comes before")
    handles = {LONG: axes.plot([0, 1], [0, 1])[0]}
    named_ticks(axes.xaxis, ["short", LONG])
    named_ticks(axes.yaxis, [LONG, "short"])
    axes.invert_yaxis()
    legend(figure, handles)
    return figure


def panels_that_share_axes():
    figure = canvas()
    panels = figure.subplots(2, 2, sharex="col", height_ratios=[2, 1])
    for number, axes in enumerate(panels.flat):
        axes.plot([0, 10], [0, -(10**number)])
    panels[0, 1].set_title("Its second half")
    legend(figure, {"chain": panels[0, 0].lines[0]})
    return figure


def finished(drawing):
    return finishing.draw(Chart({}, "", lambda _: drawing(), "", title="A title"), [], "synthetic data")


def words_and_places(svg):
    """Each text of an SVG, from the comment before it, with its place in points."""
    found = re.findall(r'<!-- (.*?) -->\s*<g [^>]*?transform="translate\(([-\d.]+) ([-\d.]+)\)', svg.decode())
    return [text for text, _, _ in found], np.array([place for _, *place in found], float)


@pytest.mark.parametrize("draw", [lines_over_a_legend, slanted_names_over_a_legend, panels_that_share_axes])
def test_a_printed_figure_has_the_texts_of_matplotlibs_own_in_the_same_places(draw):
    words, places = words_and_places(finished(draw).content("svg"))
    with printing() as printer:
        svg = printer.contents(finished(draw), "svg")["svg"]
    printed_words, printed_places = words_and_places(svg)
    assert len(words) > 5
    assert printed_words == words
    assert np.abs(printed_places - places).max() < STYLE["font.size"] / 2


def test_each_svg_has_the_glyphs_that_it_uses():
    with printing() as printer:
        _, second = (printer.contents(finished(lines_over_a_legend), "svg")["svg"] for _ in range(2))
    defined = {element.get("id") for element in ElementTree.fromstring(second).iter()}
    used = set(re.findall(r'href="#(DejaVu[^"]+)"', second.decode()))
    assert len(used) > 10
    assert used <= defined


def test_a_small_font_gains_the_characters_of_a_later_figure(tmp_path):
    fonts = SmallFonts(tmp_path)
    for word in ("-z", "-ɪŋ"):
        text = (figure := PlainFigure()).text(0, 0, word, family=STYLE["font.family"])
        fonts.use_in(figure, set(word))
        font = FT2Font(text.get_fontproperties().get_file())
        assert all(font.get_char_index(ord(character)) for character in word)
        assert not font.get_char_index(ord("ж"))


def test_a_pdf_embeds_its_font_as_truetype():
    with printing() as printer:
        pdf = printer.contents(finished(lines_over_a_legend), "pdf")["pdf"]
    assert b"+DejaVuSans" in pdf
    assert b"/FontFile2" in pdf
    assert b"LastResort" not in pdf
