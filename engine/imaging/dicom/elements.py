"""Finding the elements of a DICOM header (PS3.5, section 7), without interpreting any.

A scan wants some forty values from each of thousands of files. pydicom makes an object of every
element and of every item in a sequence, which takes five times as long as this walk. It still
gives the dictionary, the character sets and the pixel decoders, and the tests compare the two.
"""

from struct import Struct
from typing import TypeAlias

Elements: TypeAlias = dict[int, tuple[bytes, "bytes | list[Item]"]]
"""By tag: the VR, which is empty if the file does not state it, and the value."""
Item: TypeAlias = "bytes | Elements"
"""An item of a sequence is walked only when it is needed, or to find its end."""

_LONG_VRS = b"OB OD OF OL OV OW SQ SV UC UN UR UT UV".split()
_SHORT_VRS = b"AE AS AT CS DA DS DT FD FL IS LO LT PN SH SL SS ST TM UI UL US".split()
_IS_LONG = dict.fromkeys(_LONG_VRS, True) | dict.fromkeys(_SHORT_VRS, False)
_EXPLICIT = {order: Struct(f"{order}HH2sH").unpack_from for order in "<>"}
_IMPLICIT = {order: Struct(f"{order}HHI").unpack_from for order in "<>"}
_ITEM, _END_OF_SEQUENCE, _DELIMITERS = 0xE000, 0xE0DD, 0xFFFE_0000
_UNDEFINED_LENGTH = 0xFFFF_FFFF


def states_vr(data: bytes, at: int) -> bool:
    """Whether the element that begins here has an explicit VR. Some files misstate this."""
    return data[at + 4 : at + 6] in _IS_LONG


def walk(
    data: bytes,
    at: int,
    end: int,
    into: Elements,
    *,
    explicit: bool,
    order: str,
    until: int = _DELIMITERS,
) -> int:
    """Collect elements up to `end` or the first tag from `until` on, and return where that is.

    `order` is "<" or ">". Raises `struct.error` if `data` runs out first.
    """
    with_vr, without_vr = _EXPLICIT[order], _IMPLICIT[order]
    is_long_vr = (_IS_LONG if explicit else {}).get
    while at < end:
        group, number, vr, length = with_vr(data, at)
        tag = group << 16 | number
        if tag >= until:
            break
        is_long = is_long_vr(vr)
        if is_long is None:
            vr, length = b"", without_vr(data, at)[2]
        elif is_long:
            at += 4
            length = without_vr(data, at)[2]
        at += 8
        if length == _UNDEFINED_LENGTH:
            items, at = split(data, at, end, explicit=vr == b"SQ", order=order)
            into[tag] = vr, items
        else:
            into[tag] = vr, data[at : at + length]
            at += length
    return at


def split(data: bytes, at: int, end: int, *, explicit: bool, order: str) -> tuple[list[Item], int]:
    """The items of a sequence, and where it ends."""
    items: list[Item] = []
    while at < end:
        _, number, length = _IMPLICIT[order](data, at)
        at += 8
        if number == _END_OF_SEQUENCE:
            break
        if number != _ITEM:
            raise ValueError("A sequence holds something that is no item.")
        if length == _UNDEFINED_LENGTH:
            elements: Elements = {}
            at = walk(data, at, end, elements, explicit=explicit, order=order) + 8
            items.append(elements)
        else:
            items.append(data[at : at + length])
            at += length
    return items, at
