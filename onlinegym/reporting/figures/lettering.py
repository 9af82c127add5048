"""Users' names as text in a figure."""

import functools
import textwrap
from typing import Any

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

SIZE = 8.0  # points, at the size at which a paper prints the figure
MAX_LINES = 3


def _has(path: str, letter: str) -> bool:
    return bool(font_manager.get_font(path).get_char_index(ord(letter)))


@functools.cache
def _family_with(letter: str) -> str | None:
    """An installed font that has the letter, and TrueType outlines for a PDF to embed."""
    for entry in sorted(font_manager.fontManager.ttflist, key=lambda entry: entry.name):
        placeholders = entry.name.replace(" ", "").lstrip(".").startswith("LastResort")
        if entry.style != "normal" or entry.weight != 400 or placeholders:
            continue
        try:
            profile = font_manager.get_font(entry.fname).get_sfnt_table("maxp")
            if profile and profile["version"][0] == 1 and _has(entry.fname, letter):
                return entry.name
        except (OSError, RuntimeError):  # Matplotlib's list of fonts may be out of date
            continue
    return None


def lettered(text: str, width: int) -> tuple[str, dict[str, Any]]:
    """The text in lines of `width` letters, and the properties that draw it literally.

    A letter that no installed font has is written as its code point, so that names stay distinct.
    """
    usual = FontProperties()
    path, families, letters = font_manager.findfont(usual), list(usual.get_family()), []
    for letter in " ".join(text.split()):
        if _has(path, letter):
            letters.append(letter)
        elif letter.isprintable() and (family := _family_with(letter)):
            letters.append(letter)
            families.append(family)
        else:
            letters.append(f"[U+{ord(letter):04X}]")
    lines = textwrap.wrap("".join(letters), width)
    if len(lines) > MAX_LINES:  # the end of a name often holds what sets it apart
        lines = [*lines[: MAX_LINES - 1], "…" + "".join(letters)[1 - width :]]
    font = {"fontfamily": list(dict.fromkeys(families)), "fontsize": SIZE}
    return "\n".join(lines), font | {"parse_math": False}


def inches_wide(text: str, properties: dict[str, Any]) -> float:
    font = FontProperties(family=properties["fontfamily"], size=SIZE)
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, font, ismath=False)[0] for line in text.split("\n")) / 72
