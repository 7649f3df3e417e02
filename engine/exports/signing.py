"""Turns a draft into a final report."""

from dataclasses import replace

from lesionlens.engine.errors import InputError
from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.exports.signed import SignedContent
from lesionlens.engine.exports.text import document_of
from lesionlens.engine.imaging import Role
from lesionlens.engine.lesions.findings import LOCKED, Findings
from lesionlens.engine.lesions.overall import why_unfinished
from lesionlens.engine.lesions.report import Signature
from lesionlens.engine.store.rows import PackedFindings, pack_mask

_ONLY_NAMED = (Role.T2_SAG, Role.T2_COR, Role.DCE)
"""No export shows these, so none needs them."""


def sign(case: ExportedCase, reader: str) -> Findings:
    """The case's findings, signed. Raises `InputError` if the report is not ready for that."""
    findings, exam = case.findings, case.exam
    if findings.signature:
        raise InputError(LOCKED)
    if why := why_unfinished(exam, findings, case.summary.lesions):
        raise InputError(f"Not signed. {why}")
    moved = exam.alignment if exam.alignment and exam.alignment.accepted else None
    named = replace(case, hide_identity=False, measured=case.summary)
    failures = case.failures.items() if findings.report.with_model else ()
    content = SignedContent(
        document=document_of(named),
        anonymous=document_of(replace(named, hide_identity=True)),
        findings=PackedFindings.of(replace(findings, lesions=findings.kept)),
        summary=case.summary,
        predictions=tuple((e.lesion.id, each) for e in named.entries for each in e.predictions),
        failures=tuple((*key, why) for key, why in failures),
        gland=pack_mask(exam.gland),
        gland_source=exam.gland_source,
        gland_doubts=exam.gland_doubts,
        gland_volume=case.gland,
        roles={role: case.study.roles[role] for role in exam.volumes if role not in _ONLY_NAMED},
        suv=case.study.choices.suv,
        moved=moved.roles if moved else (),
        rigid=moved.rigid.tolist() if moved else None,
        viewing=case.viewing,
    )
    signature = Signature(reader=" ".join(reader.split()), content=content.model_dump_json())
    return replace(findings, signature=signature)
