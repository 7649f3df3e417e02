"""What a card says in words, which training cannot know by itself."""

from typing import Literal

from lesionlens.engine.models.record import Record


class About(Record):
    name: str = ""
    """Empty: the name of the model's folder."""
    predicts: str = ""
    """A noun phrase. Empty: the positive class against the other."""
    applies_to: str = "Lesions and scanners like those of the training cohort."
    limits: tuple[str, ...] = ()
    data: str = "A site's own cohort."
    credit: str = ""
    origin: Literal["patients", "phantom"] = "patients"
    preferred: bool = False
    on_request: bool | None = None
    caution: str = ""
    """Both as on the card. Unset, they follow from the classes."""
    candidates: tuple[str, ...] = ()
    """Every setting that was tried on this cohort. More than one marks the figures optimistic."""
