"""What is kept of a study."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lesionlens.engine.imaging import Choices
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.models.classifier.prediction import Prediction


@dataclass(frozen=True, kw_only=True)
class Work:
    findings: Findings = field(default_factory=Findings)
    choices: Choices = field(default_factory=Choices)
    use_alignment: bool = True
    predictions: Mapping[tuple[str, str], Prediction] = field(default_factory=dict)
    """By (lesion id, model name)."""

    def has_images_of(self, other: "Work") -> bool:
        """Whether both were made on the same roles, SUV and alignment."""
        return (self.choices, self.use_alignment) == (other.choices, other.use_alignment)

    def predictions_for(self, lesion_id: str) -> list[Prediction]:
        return [each for key, each in self.predictions.items() if key[0] == lesion_id]
