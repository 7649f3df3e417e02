"""The half-life of a PET nuclide, for headers that name the one and lack the other."""

from collections.abc import Iterable

from lesionlens.engine.imaging.naming import says

F18_S = 6586.2
_NUCLIDES = (
    (18, "f|fluorine", "77004003|c 111a1|fdg|fluorodeoxyglucose", F18_S),
    (68, "ga|gallium", "35337001|c 131a3", 4062.6),
    (11, "c|carbon", "40565003|c 105a1", 1221.8),
    (13, "n|nitrogen", "21576001|c 107a1", 597.9),
    (15, "o|oxygen", "129504001|c b1038", 122.24),
    (82, "rb|rubidium", "79197006|c 159a2", 75.45),
    (64, "cu|copper", "3932008|c 127a2", 45_723.0),
    (89, "zr|zirconium", "63360001|c 168a4", 282_280.0),
    (124, "i|iodine", "40937006|c 114a5", 360_810.0),
)
"""Mass number, element, SNOMED codes and other names, and the half-life in seconds."""


def half_life_s(names: Iterable[str]) -> float | None:
    """Of the one nuclide that these codes and names speak of; None for none or several."""
    text = " ; ".join(names)
    found = [
        seconds
        for mass, element, others, seconds in _NUCLIDES
        if says(text, rf"{mass} ?({element})|({element}) ?{mass}|{others}")
    ]
    return found[0] if len(found) == 1 else None
