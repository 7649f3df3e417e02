"""Whether two studies are one patient's, in the right order, and of one kind."""

import hashlib
from collections.abc import Sequence

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import MAIN_ROLES, PET_ROLES, Role, Study
from lesionlens.engine.lesions.follow_up import FollowUp


def key_of(prior: Study) -> str:
    return hashlib.sha256(prior.long_key.encode()).hexdigest()[:16]


def likeliest_prior(study: Study, others: Sequence[Study]) -> Study:
    """The latest before it, of those with a kind of image in common if there are any."""
    return max(others, key=lambda it: (_are_alike(study, it), it.date <= study.date, it.date))


def objections(study: Study, prior: Study) -> list[str]:
    """Why a comparison would mislead. De-identification can cause either, so neither is final."""
    found = []
    sexes = {study.patient.sex, prior.patient.sex}
    if study.patient.differs_from(prior.patient) or sexes == {"M", "F"}:
        found.append("The prior study has another patient ID, name, birth date or sex.")
    if study.date and prior.date > study.date:
        found.append("The prior study is dated later than the current one.")
    return found


def begin_follow_up(study: Study, prior: Study, *, as_given: bool = False) -> FollowUp:
    """An empty one. What `as_given` overrules stays among its cautions."""
    warnings = objections(study, prior)
    if warnings and not as_given:
        raise InputError(" ".join(warnings))
    if not _are_alike(study, prior):
        raise InputError("The two studies have no kind of image in common.")
    if not (study.patient.id and prior.patient.id):
        warnings.append("A study has no patient ID, so nothing shows that both are one patient's.")
    if study.uid == prior.uid:
        warnings.append("The two studies have the same UID.")
    if not (study.date and prior.date):
        warnings.append("A study has no date, so their order was not checked.")
    elif study.date == prior.date:
        warnings.append("The two studies have the same date, so their order was not checked.")
    return FollowUp(prior_key=key_of(prior), prior_date=prior.date, cautions=tuple(warnings))


def _are_alike(study: Study, prior: Study) -> bool:
    has_pet = all(each.roles.keys() & PET_ROLES for each in (study, prior))
    return has_pet or bool(study.roles.keys() & prior.roles.keys() & {*MAIN_ROLES, Role.IMAGE})
