"""Fonts for users' own words in figures, and stand-ins for words that no installed font can draw."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import matplotlib
from matplotlib import font_manager

from texbench.report.figures.chart import Lettering

#: It has a glyph for every character, and each is a box.
_PLACEHOLDER_FAMILY = "Last Resort"


def choose_lettering(texts: Mapping[str, Sequence[str]]) -> Lettering:
    """`texts` are grouped by the noun for their stand-ins.

    >>> choose_lettering({"class": ["well", "sick"], "operator": ["lbp"]}).stand_ins
    {}
    """
    families = list(matplotlib.rcParams["font.family"])
    taken = {text for group in texts.values() for text in group}
    missing = {character for text in taken for character in text if not (" " <= character <= "~" or character == "\n")}
    if missing:
        for family in families:
            missing -= _drawn_by(family, missing)
    if missing:
        # Many fonts come in one weight, and Matplotlib would report that for each.
        logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
        coverage = {family: _drawn_by(family, missing) for family in _installed_families()}
        # The widest first, so that one word is not set in several fonts.
        for family in sorted(coverage, key=lambda family: (-len(coverage[family]), family)):
            if missing & coverage[family]:
                families.append(family)
                missing -= coverage[family]
    stand_ins: dict[str, str] = {}
    for noun, group in texts.items():
        for number, text in enumerate(group, 1):
            if missing.intersection(text) and text not in stand_ins:
                stand_in = f"{noun} {number}"
                while stand_in in taken:
                    stand_in += "'"
                stand_ins[text] = stand_in
    return Lettering(families, stand_ins)


def _installed_families() -> Iterator[str]:
    manager = font_manager.fontManager
    # Matplotlib lists fonts once, and would never notice one that is installed later.
    for file in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):
            manager.addfont(file)
    upright = {font.name for font in manager.ttflist if font.style == "normal"}
    return (family for family in upright if not family.startswith(_PLACEHOLDER_FAMILY))


def _drawn_by(family: str, characters: set[str]) -> set[str]:
    try:
        properties = font_manager.FontProperties(family=[family])
        font = font_manager.get_font(font_manager.findfont(properties, fallback_to_default=False))
    except (OSError, RuntimeError, ValueError):
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}
