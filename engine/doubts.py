"""What to know before trusting a number: a code for programs, and a sentence for people."""

from enum import StrEnum, auto
from typing import Any, Self


class Code(StrEnum):
    # Of images.
    ADC_UNIT = auto()
    """Where the unit was found. It is no cause for concern."""
    ADC_VALUES = auto()
    B_VALUE = auto()
    COMPUTED = auto()
    GEOMETRY = auto()
    IRREGULAR_FILES = auto()
    MISSING_SLICES = auto()
    PIXEL_VALUES = auto()
    REGISTRATION = auto()
    SUV = auto()
    # Of outlines.
    GLAND = auto()
    """There is a gland, but it may be wrong."""
    GLAND_CUT_OFF = auto()
    MASK_FILE = auto()
    NO_GLAND = auto()
    NOTHING_STANDS_OUT = auto()
    OUTLINE = auto()
    OUTSIDE_GLAND = auto()
    OUTSIDE_IMAGE = auto()
    SIDE = auto()
    # Of a model's result.
    ADAPTED = auto()
    """What was done to match the study to the model."""
    AT_CHANCE = auto()
    DEVICE = auto()
    LESION_SIZE = auto()
    NOVEL = auto()
    OTHER_ORGAN = auto()
    OTHER_PROTOCOL = auto()
    PHANTOM = auto()
    SEEN_PATIENT = auto()
    UNSTABLE = auto()

    UNCODED = auto()
    """A sentence that was saved without a code."""


class Doubt(str):
    """It is its sentence wherever text is wanted. Logic reads `code`, never the words."""

    code: Code

    def __new__(cls, code: Code, sentence: str) -> Self:
        doubt = super().__new__(cls, sentence)
        doubt.code = code
        return doubt

    def __reduce__(self) -> tuple[type[Self], tuple[Code, str]]:
        return type(self), (self.code, str(self))

    def of(self, what: str) -> "Doubt":
        """With a word on what it concerns."""
        return Doubt(self.code, f"{what}: {self.removeprefix(f'{what}: ')}")

    def as_json(self) -> dict[str, str]:
        return {"code": self.code.value, "sentence": str(self)}

    @classmethod
    def from_json(cls, stored: object) -> "Doubt":
        if isinstance(stored, dict):
            return cls(Code(stored.get("code", "")), str(stored.get("sentence", "")))
        return stored if isinstance(stored, cls) else cls(Code.UNCODED, str(stored))

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> Any:
        from pydantic_core import core_schema

        stored = core_schema.plain_serializer_function_ser_schema(cls.as_json, when_used="json")
        return core_schema.no_info_plain_validator_function(cls.from_json, serialization=stored)
