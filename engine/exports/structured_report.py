"""The measurements as a DICOM Structured Report that follows template TID 1500."""

from collections.abc import Iterable, Iterator
from typing import Any

import highdicom as hd
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from lesionlens.engine.exports import dicom, text
from lesionlens.engine.exports.case import Entry, ExportedCase
from lesionlens.engine.exports.document import Document, LesionWords
from lesionlens.engine.imaging.pet.header import SuvKind
from lesionlens.engine.imaging.volume import is_suv
from lesionlens.engine.lesions.measurements import Statistics
from lesionlens.engine.lesions.overall import overall_category
from lesionlens.engine.lesions.report import Signature, Signed

_SERIES_NUMBER, _WHAT = 9002, "report"
_MM = Code("mm", "UCUM", "millimeter")
_ML = Code("ml", "UCUM", "milliliter")
_NO_UNIT = Code("1", "UCUM", "no units")
_QUANTITIES = {
    "HU": (codes.DCM.AttenuationCoefficient, Code("[hnsf'U]", "UCUM", "Hounsfield unit")),
    "10⁻⁶ mm²/s": (codes.DCM.ApparentDiffusionCoefficient, Code("um2/s", "UCUM", "um2/s")),
}
_SUVS: dict[SuvKind, tuple[Code, Code]] = {
    "bw": (codes.DCM.Suvbw, codes.UCUM.StandardizedUptakeValueBodyWeight),
    "lbm": (codes.DCM.Suvlbm, codes.UCUM.StandardizedUptakeValueLeanBodyMassJames),
    "lbm_james128": (
        codes.DCM.Suvlbm,
        codes.UCUM.StandardizedUptakeValueLeanBodyMassJames128Multiplier,
    ),
    "lbm_janma": (codes.DCM.Suvlbm, codes.UCUM.StandardizedUptakeValueLeanBodyMassJanma),
    "ibw": (codes.DCM.Suvibw, codes.UCUM.StandardizedUptakeValueIdealBodyWeight),
    "bsa": (codes.DCM.Suvbsa, codes.UCUM.StandardizedUptakeValueBodySurfaceArea),
}
_PROCEDURES = {
    "prostate": codes.LN.MRIUnspecifiedBodyRegion,
    "petct": codes.LN.PETUnspecifiedBodyRegion,
    "ct": codes.LN.CTUnspecifiedBodyRegion,
    "other": codes.SCT.ImagingProcedure,
}
_ORGANS = {"liver": codes.SCT.Liver, "blood pool": codes.SCT.Blood}
_PIRADS = Code("RID50295", "RADLEX", "PI-RADS Lesion Assessment Category")
_PIRADS_CATEGORIES = {
    1: Code("RID50296", "RADLEX", "PI-RADS 1 - Very low (lesion)"),
    2: Code("RID50297", "RADLEX", "PI-RADS 2 - Low (lesion)"),
    3: Code("RID50298", "RADLEX", "PI-RADS 3 - Intermediate (lesion)"),
    4: Code("RID50299", "RADLEX", "PI-RADS 4 - High (lesion)"),
    5: Code("RID50300", "RADLEX", "PI-RADS 5 - Very high (lesion)"),
}
_OVERALL = Code("RID50294", "RADLEX", "PI-RADS Overall Assessment Category")
_OVERALL_CATEGORIES = {
    1: Code("RID50289", "RADLEX", "PI-RADS 1 - Very low"),
    2: Code("RID50290", "RADLEX", "PI-RADS 2 - Low"),
    3: Code("RID50291", "RADLEX", "PI-RADS 3 - Intermediate"),
    4: Code("RID50292", "RADLEX", "PI-RADS 4 - High"),
    5: Code("RID50293", "RADLEX", "PI-RADS 5 - Very high"),
}


def make_report(case: ExportedCase, images: list[Dataset], segmentation: Dataset | None) -> Dataset:
    """A group for each segment and reference sphere, then one for the study as a whole."""
    said, signature = text.document_of(case), case.findings.signature
    words = {each.id: each for each in said.lesions}
    groups: list[Any] = []  # highdicom has no public base class for the kinds of group
    if segmentation:
        groups += [
            _lesion_group(case, entry, words[entry.lesion.id], images, segmentation)
            for entry in case.entries
        ]
    groups += [*_sphere_groups(case), _study_group(case, said)]
    device = hd.sr.DeviceObserverIdentifyingAttributes(
        uid.generate_uid(entropy_srcs=[dicom.MAKER]), dicom.MAKER
    )
    person = None
    if signature:
        name = hd.sr.PersonObserverIdentifyingAttributes(dicom.person_name(signature.reader))
        person = hd.sr.ObserverContext(codes.DCM.Person, name)
    content = hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(
            observer_person_context=person,
            observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device),
        ),
        procedure_reported=_PROCEDURES[case.exam.kind],
        imaging_measurements=groups,
    )
    report = hd.sr.ComprehensiveSR(
        evidence=[*images, segmentation] if segmentation else images,
        content=content,
        is_complete=bool(signature),
        is_final=bool(signature),
        previous_versions=_predecessors(signature, images[0]) if signature else None,
        **dicom.new_series(case, _SERIES_NUMBER, _WHAT, is_report=True),
    )
    if signature:  # highdicom takes one observer, and the time of the export for theirs
        report.VerificationFlag = "VERIFIED"
        signers = (signature, *signature.addenda)
        report.VerifyingObserverSequence = [_verifier(each, images[0]) for each in signers]
    return dicom.dated(report, dicom.made_at(case, is_report=True))


def _verifier(signed: Signed, image: Dataset) -> Dataset:
    item = Dataset()
    item.VerifyingObserverName = dicom.person_name(signed.reader)
    item.VerifyingObserverIdentificationCodeSequence = []
    item.VerifyingOrganization = dicom.one_line(str(image.get("InstitutionName") or "Unknown"), 64)
    item.VerificationDateTime = f"{signed.at:%Y%m%d%H%M%S%z}"
    return item


def _predecessors(signature: Signature, image: Dataset) -> list[Dataset] | None:
    """The versions that an addendum supersedes."""
    versions = []
    for signed in (signature, *signature.addenda)[:-1]:
        version = Dataset()
        version.StudyInstanceUID = image.StudyInstanceUID
        version.SeriesInstanceUID = dicom.lasting_uid(signature, f"{_WHAT} series")
        version.SOPClassUID = uid.ComprehensiveSRStorage
        version.SOPInstanceUID = dicom.lasting_uid(signed, _WHAT)
        versions.append(version)
    return versions or None


def _lesion_group(
    case: ExportedCase,
    entry: Entry,
    words: LesionWords,
    images: list[Dataset],
    segmentation: Dataset,
) -> hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    pirads = _PIRADS_CATEGORIES.get((entry.category and entry.category.value) or 0)
    group = hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=hd.sr.TrackingIdentifier(
            dicom.tracking_uid(entry), dicom.long_string(entry.lesion.name)
        ),
        referenced_segment=hd.sr.ReferencedSegment(
            segmentation.SOPClassUID,
            segmentation.SOPInstanceUID,
            entry.number,
            source_series=hd.sr.SourceSeriesForSegmentation(images[0].SeriesInstanceUID),
        ),
        finding_type=codes.SCT.Lesion,
        measurements=list(_lesion_measurements(case, entry)),
        qualitative_evaluations=[hd.sr.QualitativeEvaluation(_PIRADS, pirads)] if pirads else None,
    )
    _add_text(group, codes.DCM.Finding, [words.title, *words.lines])
    _add_text(group, codes.DCM.Comment, words.model_lines)
    return group


def _lesion_measurements(case: ExportedCase, entry: Entry) -> Iterator[hd.sr.Measurement]:
    measured = entry.measurements
    if not measured.is_marker:
        yield hd.sr.Measurement(codes.SCT.Volume, _rounded(measured.volume_ml), _ML)
        yield hd.sr.Measurement(codes.SCT.LongAxis, _rounded(measured.diameter_mm), _MM)
    for values in measured.values.values():
        yield from _statistics(case, values)
    if measured.mtv_ml and measured.tlg:
        yield hd.sr.Measurement(codes.DCM.MetabolicVolume, _rounded(measured.mtv_ml), _ML)
        tlg_unit = "cm2" if case.study.choices.suv.kind == "bsa" else "g"
        yield hd.sr.Measurement(
            codes.DCM.TotalLesionGlycolysis,
            _rounded(measured.tlg),
            Code(tlg_unit, "UCUM", tlg_unit),
        )
    for prediction in entry.predictions:
        if prediction.reliable:
            yield hd.sr.Measurement(
                codes.DCM.Probability,
                _rounded(prediction.positive_probability),
                _NO_UNIT,
                algorithm_id=hd.sr.AlgorithmIdentification(
                    prediction.model,
                    prediction.model_hash,
                    [f"Probability of {prediction.standing.predicts}"],
                ),
            )


def _statistics(case: ExportedCase, values: Statistics) -> Iterator[hd.sr.Measurement]:
    """None for an image in arbitrary units, whose values mean nothing elsewhere."""
    in_suv = is_suv(values.unit)
    quantity = _SUVS[case.study.choices.suv.kind] if in_suv else _QUANTITIES.get(values.unit)
    for derivation, value in (
        (codes.SCT.Minimum, values.min),
        (codes.SCT.Median, values.median),
        (codes.SCT.Mean, values.mean),
        (codes.SCT.Maximum, values.max),
        (codes.SCT.StandardDeviation, values.sd),
        (codes.DCM.PeakValueWithinROI, values.peak),
    ):
        if quantity and value is not None:
            name, unit = quantity
            yield hd.sr.Measurement(name, _rounded(value), unit, derivation=derivation)


def _sphere_groups(case: ExportedCase) -> Iterator[hd.sr.MeasurementsAndQualitativeEvaluations]:
    for sphere in case.findings.spheres:
        if uptake := case.summary.spheres.get(sphere.id):
            yield hd.sr.MeasurementsAndQualitativeEvaluations(
                hd.sr.TrackingIdentifier(uid.generate_uid(entropy_srcs=[sphere.id]), sphere.organ),
                finding_type=Code("C94970", "NCIt", "Reference Region"),
                finding_sites=[hd.sr.FindingSite(_ORGANS[sphere.organ])],
                measurements=list(_statistics(case, uptake)),
            )


def _study_group(case: ExportedCase, said: Document) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    measurements = []
    if gland_ml := case.gland and case.gland.volume_ml:
        gland = [hd.sr.FindingSite(codes.SCT.Prostate)]
        measurements.append(
            hd.sr.Measurement(codes.SCT.Volume, _rounded(gland_ml), _ML, finding_sites=gland)
        )
    value = overall_category(case.findings, case.summary.lesions).value
    overall = _OVERALL_CATEGORIES.get(value or 0)
    group = hd.sr.MeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(uid.generate_uid(entropy_srcs=[case.study.uid]), "Study"),
        measurements=measurements or None,
        qualitative_evaluations=[hd.sr.QualitativeEvaluation(_OVERALL, overall)]
        if overall
        else None,
    )
    _add_text(group, codes.LN.IndicationsForProcedure, [said.indication])
    _add_text(group, codes.DCM.ProcedureDescription, said.technique)
    _add_text(group, codes.DCM.Finding, [*said.study_lines, *said.closing_lines])
    for passage in said.follow_up:
        _add_text(group, codes.DCM.Finding, [passage.title, *passage.as_lines])
    _add_text(group, codes.DCM.Impression, [said.conclusion, text.summary_note(case, said)])
    for addendum in text.addenda(case):
        _add_text(group, codes.LN.Addendum, addendum)
    remarks = [*said.model_context, text.standing(case), text.disclaimer(case)]
    _add_text(group, codes.DCM.Comment, remarks)
    return group


def _add_text(group: hd.sr.ContentSequence, name: Code, paragraphs: Iterable[str]) -> None:
    # DICOM's text allows no control character but a line break, which it spells CR LF.
    lines = (" ".join(line.split()) for each in paragraphs for line in each.splitlines())
    if value := "\r\n".join("".join(filter(str.isprintable, line)) for line in lines).strip():
        contains = hd.sr.RelationshipTypeValues.CONTAINS
        group[0].ContentSequence.append(hd.sr.TextContentItem(name, value, contains))


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
