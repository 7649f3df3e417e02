"""Whether two studies are one patient's, in the right order, and of one kind."""

import hashlib

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import MAIN_ROLES, PET_ROLES, Role, Study
from lesionlens.engine.lesions.follow_up import FollowUp


def key_of(prior: Study) -> str:
    return hashlib.sha256(prior.long_key.encode()).hexdigest()[:16]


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
    has_pet = all(each.roles.keys() & PET_ROLES for each in (study, prior))
    shared = study.roles.keys() & prior.roles.keys()
    if not (has_pet or shared & {*MAIN_ROLES, Role.IMAGE}):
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
