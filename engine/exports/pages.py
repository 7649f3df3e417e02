"""The report's paper: A4, its fonts and its styles of text. Lengths are millimetres."""

import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import matplotlib
from fpdf import FPDF, FontFace
from fpdf.fonts import TTFFont
from matplotlib import font_manager
from matplotlib.figure import Figure

INK = "#1B2430"
GREY = "#5B6675"
MM_PER_INCH = 25.4

TITLE = FontFace(emphasis="B", size_pt=17)
HEADING = FontFace(emphasis="B", size_pt=10.5, color="#0B5A8A")
LARGE = FontFace(size_pt=10)
STRONG = FontFace(emphasis="B", size_pt=9)
BODY = FontFace(size_pt=9)
FINE = FontFace(size_pt=7.5)
FINE_STRONG = FontFace(emphasis="B", size_pt=7.5)
FINEST = FontFace(size_pt=6.2)
SMALL = FontFace(size_pt=7.5, color=GREY)

_FONT = "DejaVu Sans"
EAST_ASIAN_FONTS = (
    "Noto Sans CJK JP", "Noto Sans CJK SC", "Droid Sans Fallback",
    "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS",
)  # fmt: skip
_LINE_SPACING = 1.42
_HEADER_CHARACTERS = 120
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_PAGE_COUNT = "\ue000\ue001"
"""fpdf2 replaces it wherever it stands, so it is made of what no text may hold."""


class Pages(FPDF):
    """Each call adds below the last, and begins a new page when this one is full."""

    def __init__(self, header: str, footer: str) -> None:
        super().__init__(format="A4")
        self._header, self._footer = header[:_HEADER_CHARACTERS], footer
        self.set_margins(18, 17)
        self.set_auto_page_break(True, 17)
        self.c_margin = 0
        self.alias_nb_pages(_PAGE_COUNT)
        bundled = Path(matplotlib.get_data_path(), "fonts", "ttf")
        self.add_font(_FONT, "", bundled / "DejaVuSans.ttf")
        self.add_font(_FONT, "B", bundled / "DejaVuSans-Bold.ttf")
        self.set_font(_FONT)
        self.set_text_color(INK)
        self.set_draw_color("#C9D1DA")
        self._fallbacks: list[str] = []
        self.add_page()

    def close(self) -> None:
        """fpdf2 keeps each font's file open until `output`, which a cancel never reaches."""
        for font in self.fonts.values():
            if isinstance(font, TTFFont):
                font.close()

    def header(self) -> None:
        self.set_y(9)
        with self.use_font_face(SMALL):
            self.cell(text=self._legible(self._header))
        self.set_y(self.t_margin)

    def footer(self) -> None:
        self.set_y(-13)
        with self.use_font_face(SMALL):
            self.cell(self.epw - 17, text=self._legible(self._footer))
            self.cell(text=f"Page {self.page_no()} of {_PAGE_COUNT}")

    @property
    def room_mm(self) -> float:
        """What is left of this page."""
        return self.page_break_trigger - self.y

    def make_room(self, height_mm: float) -> None:
        if self.will_page_break(height_mm):
            self.add_page()

    def heading(self, text: str, *, keep_mm: float = 10.0) -> None:
        """A section's title, on the same page as the first `keep_mm` of the section."""
        self.ln(2.5)
        self.make_room(8 + keep_mm)
        self.paragraph(text, HEADING)
        self.line(self.l_margin, self.y, self.l_margin + self.epw, self.y)
        self.ln(1.3)

    def paragraph(
        self, text: str, style: FontFace = BODY, *, indent_mm: float = 0.0, shade: str = ""
    ) -> None:
        self.set_x(self.l_margin + indent_mm)
        with self.use_font_face(style.replace(fill_color=shade or None)):
            line_mm, padding_mm = _LINE_SPACING * self.font_size, (1, 3) if shade else 0
            text = self._legible(text)
            self.multi_cell(
                0, line_mm, text, align="L", fill=bool(shade), padding=padding_mm, new_x="LMARGIN"
            )

    def facts(self, facts: Iterable[tuple[str, str]], style: FontFace) -> None:
        """Each name in grey, with its words beside it."""
        for name, words in facts:
            with self.use_font_face(SMALL.replace(size_pt=style.size_pt)):
                self.cell(h=_LINE_SPACING * self.font_size, text=self._legible(name))
            self.paragraph(words, style, indent_mm=21)

    def paired_facts(self, facts: Sequence[tuple[str, str]]) -> None:
        """As `facts`, two to a row."""
        name_style = SMALL.replace(size_pt=STRONG.size_pt)
        with self.table(
            col_widths=(21, 66, 21, 66),
            first_row_as_headings=False,
            borders_layout="NONE",
            line_height=4.5,
            text_align="L",
            v_align="T",
        ) as table:
            for start in range(0, len(facts), 2):
                row = table.row()
                pair = facts[start : start + 2]
                for name, words in pair:
                    row.cell(name, style=name_style)
                    row.cell(self._legible(words), style=STRONG, colspan=1 if pair[1:] else 3)

    def label(self, text: str, x: float, y: float, style: FontFace, *, centred: bool) -> None:
        """A word of a drawing, whose middle is at the height `y`."""
        with self.use_font_face(style):
            text = self._legible(text)
            self.text(
                x - centred * self.get_string_width(text) / 2, y + 0.35 * self.font_size, text
            )

    def columns(
        self, rows: Sequence[Sequence[str]], shares: Sequence[float], head: FontFace, align: str
    ) -> None:
        """A table of short texts in fine print. `align` has L or R for each column."""
        with self.use_font_face(FINE):
            line_mm = _LINE_SPACING * self.font_size
            with self.table(
                col_widths=shares, headings_style=head, borders_layout="NONE", line_height=line_mm
            ) as table:
                for texts in rows:
                    row = table.row()
                    for text, side in zip(texts, align, strict=True):
                        row.cell(self._legible(text), align=side)

    def figures(self, figures: Sequence[Figure], kind: Literal["png", "svg"] = "png") -> None:
        """Side by side, each at its own size. The text of an SVG can be selected."""
        height_mm = figures[0].get_figheight() * MM_PER_INCH
        self.make_room(height_mm)
        for place, figure in enumerate(figures):
            drawn, width_mm = io.BytesIO(), figure.get_figwidth() * MM_PER_INCH
            with matplotlib.rc_context({"svg.fonttype": "none"}):
                figure.savefig(drawn, format=kind, dpi=200, metadata=_NO_METADATA)
            # matplotlib's pixels are points, and fpdf2's are three quarters of one.
            content = re.sub(rb"(font-size: [\d.]+)px", rb"\1pt", drawn.getvalue())
            self.image(content, self.l_margin + place * width_mm, self.y, width_mm)
        self.ln(height_mm + 1.5)

    def _legible(self, text: str) -> str:
        """Makes ready for its scripts, and marks what no font has, which fpdf2 would log."""
        lines = (" ".join(line.split()) for line in text.splitlines())
        text = "\n".join("".join(filter(str.isprintable, line)) for line in lines)
        if not self._fallbacks and any(unicodedata.east_asian_width(c) in "WFH" for c in text):
            self._fallbacks = [n for n in EAST_ASIAN_FONTS if n in font_manager.get_font_names()]
            for name in self._fallbacks:
                self.add_font(name, "", str(font_manager.findfont(name)))
            self.set_fallback_fonts(self._fallbacks, exact_match=False)
        if any(unicodedata.bidirectional(c) in ("R", "AL") for c in text):
            self.set_text_shaping(True)
        assert isinstance(self.current_font, TTFFont)
        known = self.current_font.cmap
        return "".join(
            c if c == "\n" or ord(c) in known or self.get_fallback_font(c) else "\ufffd"
            for c in text
        )
