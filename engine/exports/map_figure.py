"""The sector map on the report's page, with each lesion in its colour."""

from collections.abc import Sequence

from fpdf import FontFace

from lesionlens.engine.exports.case import Entry
from lesionlens.engine.exports.pages import FINE_STRONG, GREY, SMALL, STRONG, Pages
from lesionlens.engine.lesions.sector_map import lay_out

_HEIGHT_MM = 34.0
_LABEL = FontFace(size_pt=5.3, color=GREY)
_PALE = 0.4


def draw_sector_map(pages: Pages, entries: Sequence[Entry]) -> None:
    """A sector that lesions share has the colour of the first, and the number of each."""
    pages.ln(1)
    pages.make_room(_HEIGHT_MM + 5)
    left, top = pages.l_margin + 2, pages.y
    regions, captions = lay_out(pages.epw - 2, _HEIGHT_MM, 2.5)
    for region in regions:
        points = [(x + left, y + top) for x, y in region.polygon.tolist()]
        tissue = "#FFFFFF" if region.is_peripheral else "#E9ECF0"
        with pages.local_context(fill_color=tissue, draw_color=GREY, line_width=0.15):
            pages.polygon(points, style="DF")
        x, y = region.label_at
        if held := [entry for entry in entries if region.name in entry.sectors]:
            opacity = _PALE if held[0].sectors_are_suggested else 0.9
            with pages.local_context(fill_color=held[0].lesion.colour, fill_opacity=opacity):
                pages.polygon(points, style="F")
            tags = ",".join(entry.lesion.tag for entry in held)
            style = STRONG if len(held) == 1 else FINE_STRONG
            pages.label(tags, x + left, y + top, style, centred=True)
        else:
            pages.label(region.label, x + left, y + top, _LABEL, centred=True)
    for text, x, y in captions:
        pages.label(text, x + left, y + top, FINE_STRONG, centred=False)
    pages.set_y(top + _HEIGHT_MM + 0.5)
    pale = any(entry.sectors and entry.sectors_are_suggested for entry in entries)
    note = " Pale sectors are suggested, and not confirmed by the reader." * pale
    pages.paragraph(f"Sector map, seen from the feet.{note}", SMALL)
