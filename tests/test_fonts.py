import io
import warnings

import matplotlib
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.figure import Figure

from texbench.report.figures.fonts import choose_lettering

CLASSES = {"class": ["良性", "sick", "恶性"]}


@pytest.fixture
def installed(monkeypatch):
    """The system's font files, of which there are none until a test adds some."""
    files, manager = [], font_manager.fontManager
    own = [font for font in manager.ttflist if font.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(manager, "ttflist", own)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: files)
    return files


def font_with(characters, file):
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "blank"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, characters), "blank"))
    builder.setupGlyf({name: TTGlyphPen(None).glyph() for name in (".notdef", "blank")})
    builder.setupHorizontalMetrics(dict.fromkeys((".notdef", "blank"), (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": file.stem, "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(file)
    return str(file)


def assert_no_boxes(lettering, texts):
    with matplotlib.rc_context({"font.family": lettering.families}), warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        figure = Figure((1, 1))
        figure.text(0, 0, " ".join(map(lettering.shown, texts)))
        figure.savefig(io.BytesIO(), format="png")


def test_text_that_the_usual_font_draws_searches_no_fonts(monkeypatch):
    monkeypatch.delattr(font_manager, "findSystemFonts")
    lettering = choose_lettering({"class": ["well", "bénin", "рак"]})
    assert (lettering.families, lettering.stand_ins, lettering.key) == (matplotlib.rcParams["font.family"], {}, "")


def test_without_a_font_a_name_gets_a_stand_in(installed):
    lettering = choose_lettering(CLASSES)
    assert [lettering.shown(name) for name in CLASSES["class"]] == ["class 1", "sick", "class 3"]
    assert "class 1 is 良性; class 3 is 恶性" in lettering.key
    assert choose_lettering({"class": ["良性", "class 1"]}).shown("良性") != "class 1"
    assert_no_boxes(lettering, CLASSES["class"])


def test_a_newly_installed_font_draws_the_names_that_it_covers(installed, tmp_path):
    (tmp_path / "broken.ttf").write_text("no font")
    installed += [str(tmp_path / "broken.ttf"), font_with("良性", tmp_path / "Partial.ttf")]
    lettering = choose_lettering(CLASSES)
    assert lettering.families[1:] == ["Partial"] and lettering.stand_ins == {"恶性": "class 3"}
    assert_no_boxes(lettering, CLASSES["class"])
