"""What a comparison with a prior study found, kept with the current study's findings."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class FollowUp:
    prior_date: str = ""
