"""The measures of a body by which an uptake is standardised."""

from lesionlens.engine.imaging.pet.header import SUV_KINDS, SuvInputs, SuvKind


class MissingInputError(Exception):
    """An SUV cannot be made. The message says what it lacks."""


def normaliser(kind: SuvKind, inputs: SuvInputs) -> float:
    """A mass in g, or for "bsa" the surface in cm². Sex "O" takes the mean of the other two."""
    weight_kg, height_cm = inputs.weight_kg, inputs.height_cm
    if weight_kg is None:
        raise MissingInputError("The patient's weight is missing.")
    if kind == "bw":
        return weight_kg * 1000
    name = SUV_KINDS[kind][0].lower() + SUV_KINDS[kind][1:]
    if height_cm is None:
        raise MissingInputError(f"The patient's height is missing, which {name} needs.")
    if kind == "bsa":
        return float(0.007184 * weight_kg**0.425 * height_cm**0.725 * 10_000)  # Du Bois
    if inputs.sex is None:
        raise MissingInputError(f"The patient's sex is missing, which {name} needs.")
    male_kg, female_kg = _masses_kg(kind, weight_kg, height_cm)
    mass_kg = {"M": male_kg, "F": female_kg, "O": (male_kg + female_kg) / 2}[inputs.sex]
    if mass_kg <= 0:
        raise MissingInputError(f"{weight_kg:g} kg and {height_cm:g} cm give no {name}.")
    return mass_kg * 1000


def _masses_kg(kind: SuvKind, weight_kg: float, height_cm: float) -> tuple[float, float]:
    """For a man and for a woman."""
    if kind == "ibw":
        return 48 + 1.06 * (height_cm - 152), 45.5 + 0.91 * (height_cm - 152)
    if kind == "lbm_janma":
        bmi = weight_kg / (height_cm / 100) ** 2
        return 9270 * weight_kg / (6680 + 216 * bmi), 9270 * weight_kg / (8780 + 244 * bmi)
    squared = (weight_kg / height_cm) ** 2
    male = 128 if kind == "lbm_james128" else 120
    return 1.10 * weight_kg - male * squared, 1.07 * weight_kg - 148 * squared
