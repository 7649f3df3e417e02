"""Joins what two windows made of the same study, so that neither's work is lost.

`base` is what this window last saw, `mine` what it has now, and `theirs` what is stored. A change
on one side is kept. Where both changed one lesion's outline, scores or label, or a text,
both versions are kept. Of two entries for one number or setting, the later stands.

A stored signature outweighs all of that, and a new one holds only if its reader saw all there is.
"""

import uuid
from collections.abc import Callable, Collection, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from lesionlens.engine.imaging import Choices, Mask
from lesionlens.engine.lesions.findings import Findings, Ruler, Sphere
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.report import Report, Signature
from lesionlens.engine.store.work import Work

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_T = TypeVar("_T")
_Item = TypeVar("_Item", Lesion, Ruler, Sphere)
_Fields = TypeVar("_Fields", bound="DataclassInstance")

_OUTLINE = ("point_mm", "mask", "rule", "settings", "warnings")
"""A lesion's fields that only make sense together."""


def merge(base: Work, mine: Work, theirs: Work) -> Work:
    merged = Work(
        findings=_findings(base.findings, mine.findings, theirs.findings),
        choices=_choices(base.choices, mine.choices, theirs.choices),
        use_alignment=_later(base.use_alignment, mine.use_alignment, theirs.use_alignment),
    )
    if signature := theirs.findings.signature:
        findings = merged.findings if merged.findings.says_as(theirs.findings) else theirs.findings
        signature = _with_addenda(signature, mine.findings.signature)
        merged = replace(theirs, findings=replace(findings, signature=signature))
    elif not (mine.has_images_of(merged) and mine.findings.says_as(merged.findings)):
        merged = replace(merged, findings=replace(merged.findings, signature=None))
    # A prediction holds for the outline and the images that it was made from.
    predictions = {
        (lesion.id, prediction.model): prediction
        for side in (theirs, mine)
        if side.has_images_of(merged)
        if _is_same(side.findings.gland, merged.findings.gland)
        for lesion in merged.findings.lesions
        if (own := side.findings.lesion(lesion.id)) and not _changes(own, lesion) & {*_OUTLINE}
        for prediction in side.predictions_for(lesion.id)
    }
    return replace(merged, predictions=predictions)


def _findings(base: Findings, mine: Findings, theirs: Findings) -> Findings:
    spheres = _items(base.spheres, mine.spheres, theirs.spheres, _moved)
    merged = replace(
        _by_field(base, mine, theirs),
        lesions=_items(base.lesions, mine.lesions, theirs.lesions, _lesion),
        rulers=_items(base.rulers, mine.rulers, theirs.rulers, _moved),
        spheres=tuple(s for s in spheres if s is next(o for o in spheres if o.organ == s.organ)),
        impression=_text(base.impression, mine.impression, theirs.impression),
        report=_report(base.report, mine.report, theirs.report),
        imported=tuple(dict.fromkeys(mine.imported + theirs.imported)),
    )
    return (
        merged if merged.lesion(merged.index_lesion_id) else replace(merged, index_lesion_id=None)
    )


def _report(base: Report, mine: Report, theirs: Report) -> Report:
    return replace(
        _by_field(base, mine, theirs),
        indication=_text(base.indication, mine.indication, theirs.indication),
        technique=_text(base.technique, mine.technique, theirs.technique),
        other=_text(base.other, mine.other, theirs.other),
    )


def _with_addenda(stored: Signature, mine: Signature | None) -> Signature:
    known = {each.id for each in stored.addenda}
    own = mine.addenda if mine and mine.id == stored.id else ()
    return replace(stored, addenda=(*stored.addenda, *(a for a in own if a.id not in known)))


def _choices(base: Choices, mine: Choices, theirs: Choices) -> Choices:
    edits = _by_field(base.suv.edits, mine.suv.edits, theirs.suv.edits)
    suv = replace(_by_field(base.suv, mine.suv, theirs.suv), edits=edits)
    dropped = base.roles.keys() - mine.roles.keys()
    merged = Choices({role: ref for role, ref in theirs.roles.items() if role not in dropped}, suv)
    for role, ref in mine.roles.items() - base.roles.items():
        merged = merged.with_role(role, ref)
    return merged


def _items(
    base: Sequence[_Item],
    mine: Sequence[_Item],
    theirs: Sequence[_Item],
    join: Callable[[_Item, _Item, _Item], Collection[_Item]],
) -> tuple[_Item, ...]:
    """By id. What one side deleted stays if the other has changed it."""
    olds, owns, others = ({item.id: item for item in side} for side in (base, mine, theirs))
    merged: list[_Item] = []
    for id_ in owns | others:
        item = owns.get(id_) or others[id_]
        if id_ in owns and id_ in others:
            merged += join(olds.get(id_, others[id_]), item, others[id_])
        elif id_ not in olds or _changes(olds[id_], item):
            merged.append(item)
    return tuple(merged)


def _moved(base: _T, mine: _T, theirs: _T) -> list[_T]:
    return [_later(base, mine, theirs)]


def _lesion(base: Lesion, mine: Lesion, theirs: Lesion) -> list[Lesion]:
    own, other = _changes(base, mine), _changes(base, theirs)
    taken = {name: getattr(theirs, name) for name in other - own}
    joined = replace(mine, **taken) if taken else mine
    if own & other & _changes(mine, theirs) - {"colour", "came_first"}:
        return [joined, replace(theirs, id=uuid.uuid4().hex, name=f"{theirs.name} (other window)")]
    return [joined]


def _changes(old: _Fields, new: _Fields) -> set[str]:
    """The names of the fields that differ; all of an outline's if any does."""
    changed = {f.name for f in fields(old) if getattr(old, f.name) != getattr(new, f.name)}
    if isinstance(old, Lesion) and isinstance(new, Lesion):
        if _is_same(old.mask, new.mask):
            changed.discard("mask")
        if changed & {*_OUTLINE}:
            changed.update(_OUTLINE)
    return changed


def _is_same(a: Mask | None, b: Mask | None) -> bool:
    return a.grid == b.grid and np.array_equal(a.data, b.data) if a and b else a is b


def _text(base: str, mine: str, theirs: str) -> str:
    if base in (mine, theirs) or mine == theirs:
        return _later(base, mine, theirs)
    # After an earlier merge, `base` is one paragraph of `theirs`.
    others = [each for each in theirs.split("\n\n") if each not in base.split("\n\n")]
    return "\n\n".join([mine, *others]).strip()


def _by_field(base: _Fields, mine: _Fields, theirs: _Fields) -> _Fields:
    return replace(theirs, **{name: getattr(mine, name) for name in _changes(base, mine)})


def _later(base: _T, mine: _T, theirs: _T) -> _T:
    return theirs if mine == base else mine
