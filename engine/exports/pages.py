"""A4 pages that text and pictures flow down, drawn with matplotlib. Lengths are millimetres."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

INK = "#1B2430"
GREY = "#5B6675"
ACCENT = "#0B5A8A"
LEFT = 18.0
WIDTH = 174.0

_PAGE = (210.0, 297.0)
_TOP, _BOTTOM = 20.0, 278.0
_MM_PER_POINT = 25.4 / 72
_LINE_SPACING = 1.42
_CJK_FONTS = (
    "Noto Sans CJK JP", "Noto Sans CJK SC", "Droid Sans Fallback",
    "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS",
)  # fmt: skip


@dataclass(frozen=True)
class Style:
    points: float = 9.0
    colour: str = INK
    bold: bool = False

    @property
    def line_mm(self) -> float:
        return self.points * _MM_PER_POINT * _LINE_SPACING


TITLE = Style(17, bold=True)
HEADING = Style(10.5, ACCENT, bold=True)
STRONG = Style(bold=True)
BODY = Style()
SMALL = Style(7.5, GREY)


class Pages:
    """Each call adds below the last, and begins a new page when this one is full."""

    def __init__(self, header: str, footer: str) -> None:
        self._header, self._footer = header, footer
        self._figures: list[Figure] = []
        self.y = _TOP
        self.new_page()

    def finished(self) -> list[Figure]:
        for number, figure in enumerate(self._figures, start=1):
            count = f"Page {number} of {len(self._figures)}"
            _write(figure, LEFT, 9, next(_wrapped(self._header, SMALL, WIDTH)), SMALL)
            _write(figure, LEFT, 284, self._footer, SMALL)
            _write(figure, LEFT + WIDTH - _width_mm(count, SMALL), 284, count, SMALL)
        return self._figures

    def new_page(self) -> None:
        self._figures.append(Figure(figsize=(_PAGE[0] / 25.4, _PAGE[1] / 25.4)))
        self.y = _TOP

    def make_room(self, height_mm: float) -> None:
        if self.y + height_mm > _BOTTOM:
            self.new_page()

    def heading(self, text: str, *, keep_mm: float = 10.0) -> None:
        """A section's title, on the same page as the first `keep_mm` of the section."""
        self.y += 3.5
        self.make_room(HEADING.line_mm + 2 + keep_mm)
        self.paragraph(text, HEADING)
        self.box(LEFT, WIDTH, 0.2, "#C9D1DA")
        self.y += 1.6

    def paragraph(
        self, text: str, style: Style = BODY, *, indent_mm: float = 0.0, shade: str = ""
    ) -> None:
        for line in _wrapped(text, style, WIDTH - 2 * indent_mm):
            self.make_room(style.line_mm)
            if shade:
                self.box(LEFT, WIDTH, style.line_mm + 2.4, shade, rise_mm=1.2)
            self.label(LEFT + indent_mm, line, style)
            self.y += style.line_mm

    def row(
        self, cells: Sequence[str], widths_mm: Sequence[float], styles: Sequence[Style]
    ) -> None:
        """Cells side by side, each wrapped within its width."""
        columns = [
            list(_wrapped(cell, style, width_mm - 2))
            for cell, style, width_mm in zip(cells, styles, widths_mm, strict=False)
        ]
        line_mm = max(style.line_mm for style in styles)
        for number in range(max(map(len, columns))):
            self.make_room(line_mm)
            for place, lines in enumerate(columns):
                for line in lines[number : number + 1]:
                    self.label(LEFT + sum(widths_mm[:place]), line, styles[place])
            self.y += line_mm

    def label(self, x_mm: float, text: str, style: Style) -> None:
        """One line at the present height, which it leaves as it is."""
        _write(self._figures[-1], x_mm, self.y, text, style)

    def box(
        self, x_mm: float, width_mm: float, height_mm: float, colour: str, *, rise_mm: float = 0.0
    ) -> None:
        figure = self._figures[-1]
        box = Rectangle((x_mm, self.y - rise_mm), width_mm, height_mm, fc=colour, ec="none")
        box.set_transform(_from_mm() + figure.transFigure)
        figure.add_artist(box)

    def axes(self, x_mm: float, width_mm: float, height_mm: float) -> Axes:
        """A place to plot, whose top is at the present height."""
        left, bottom = _from_mm().transform((x_mm, self.y + height_mm))
        return self._figures[-1].add_axes((left, bottom, width_mm / _PAGE[0], height_mm / _PAGE[1]))


def font(style: Style, text: str = "") -> font_manager.FontProperties:
    """DejaVu Sans, which comes with matplotlib, and for East Asian text the system's own."""
    families, weight = ["DejaVu Sans"], "bold" if style.bold else "normal"
    if any(unicodedata.east_asian_width(character) in "WFH" for character in text):
        families += [name for name in _CJK_FONTS if name in font_manager.get_font_names()]
        weight = "normal"
    return font_manager.FontProperties(family=families, size=style.points, weight=weight)


def _from_mm() -> Affine2D:
    return Affine2D().scale(1 / _PAGE[0], -1 / _PAGE[1]).translate(0, 1)


def _write(figure: Figure, x_mm: float, top_mm: float, text: str, style: Style) -> None:
    x, y = _from_mm().transform((x_mm, top_mm + 0.74 * style.line_mm))
    figure.text(x, y, text, fontproperties=font(style, text), color=style.colour, parse_math=False)


@lru_cache(maxsize=1024)
def _character_mm(character: str, style: Style) -> float:
    # A glyph's own box leaves out the room at its sides, so it is measured between two others.
    wide, narrow = (
        text_to_path.get_text_width_height_descent(text, font(style, text), ismath=False)[0]
        for text in (f"|{character}|", "||")
    )
    return float(wide - narrow) * _MM_PER_POINT


def _width_mm(text: str, style: Style) -> float:
    return sum(_character_mm(character, style) for character in text)


def _wrapped(text: str, style: Style, width_mm: float) -> Iterator[str]:
    """Lines that fit, broken between words, or within one that is wider than a line."""
    for paragraph in text.splitlines() or [""]:
        line = ""
        for character in filter(str.isprintable, " ".join(paragraph.split())):
            if character != " " and _width_mm(line + character, style) > width_mm:
                full, _, rest = line.rpartition(" ") if " " in line else (line, "", "")
                yield full
                line = rest
            line += character
        yield line
