"""Which docks each job shows, and where."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tabs:
    """Docks that lie behind one another, the first in front."""

    titles: tuple[str, ...]
    height_share: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Workspace:
    name: str
    job: str
    """Its tab in the menu bar. The two that read a case share one."""
    left: tuple[Tabs, ...] = ()
    right: tuple[Tabs, ...] = ()
    centre: str = ""
    """The dock that takes the images' place."""

    @property
    def titles(self) -> set[str]:
        return {self.centre, *(title for tabs in self.left + self.right for title in tabs.titles)}


PROSTATE = Workspace(
    name="prostate",
    job="Read",
    left=(Tabs(("Studies", "Worklist"), 0.48), Tabs(("Sector map",), 0.52)),
    right=(Tabs(("Lesion", "Explanation", "Lesions", "Report")),),
)
LUNG = Workspace(
    name="lung",
    job="Read",
    left=(Tabs(("Studies", "Worklist")),),
    right=(Tabs(("Lesion", "Lesions", "PET", "Report")),),
)
TRAIN = Workspace(name="train", job="Train", centre="Train")
READER_STUDY = Workspace(
    name="reader study",
    job="Reader study",
    left=(Tabs(("Studies",)),),
    right=(Tabs(("Reader study",)),),
)
UNAIDED = Workspace(
    name="unaided",
    job="Reader study",
    left=(Tabs(("Studies",)),),
    right=(Tabs(("Reader study",), 0.6), Tabs(("Lesions", "PET"), 0.4)),
)
AIDED = Workspace(
    name="aided",
    job="Reader study",
    left=(Tabs(("Studies",)),),
    right=(
        Tabs(("Reader study",), 0.54),
        Tabs(("Prediction", "Explanation", "Lesions", "PET"), 0.46),
    ),
)
CURVES = Workspace(name="curves", job="Curves", centre="Curves")
REVIEW = Workspace(name="review", job="Curves", right=(Tabs(("Curves",)),))
"""The images of a missed lesion or a false mark, beside the list of them."""

JOBS = {each.job: each for each in (PROSTATE, TRAIN, READER_STUDY, CURVES)}
