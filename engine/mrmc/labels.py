"""What arms and readers are called in figures and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lesionlens.engine.mrmc.inference import Difference


@dataclass(frozen=True)
class Labels:
    arms: Mapping[str, str] = field(default_factory=dict)
    """New names, by the modality's own."""
    anonymous: bool = False
    """Whether readers go by their number."""

    def arm(self, modality: str) -> str:
        return self.arms.get(modality) or modality

    def difference(self, gap: Difference) -> str:
        return f"{self.arm(gap.a)} − {self.arm(gap.b)}"

    def reader(self, name: str, everyone: Sequence[str]) -> str:
        if self.anonymous:
            return f"Reader {everyone.index(name) + 1}"
        return f"Reader {name}" if name.isdecimal() else name


AS_NAMED = Labels()
