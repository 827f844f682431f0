"""Matplotlib's own font, cut down to ASCII. Embedding the whole font in a PDF takes longer than drawing the figure."""

import io
from functools import cache
from pathlib import Path

import matplotlib
from fontTools import subset  # type: ignore[import-untyped]
from matplotlib import font_manager

from texbench.errors import UserError
from texbench.files import write_file

_WHOLE, _SMALL = "DejaVu Sans", "DejaVu Sans for texbench"
_CHARACTERS = "".join(map(chr, range(32, 127))) + "\N{HORIZONTAL ELLIPSIS}\N{MINUS SIGN}"


@cache
def small_family() -> str:
    """Its name for `font.family`. The file is made once, and kept beside Matplotlib's list of fonts."""
    file = Path(matplotlib.get_cachedir(), f"texbench-ascii-{matplotlib.__version__}.ttf")
    try:
        if not file.exists():
            write_file(file, _cut_down())
        font_manager.get_font(file)
    except (UserError, OSError, RuntimeError):
        return _WHOLE
    font_manager.fontManager.ttflist.append(
        font_manager.FontEntry(fname=str(file), name=_SMALL, weight=400, size="scalable")
    )
    return _SMALL


def _cut_down() -> bytes:
    options = subset.Options(layout_features=[], legacy_kern=True, glyph_names=True, notdef_outline=True)
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
    subsetter, content = subset.Subsetter(options), io.BytesIO()
    subsetter.populate(text=_CHARACTERS)
    with subset.load_font(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), options) as font:
        subsetter.subset(font)
        font.save(content)
    return content.getvalue()
