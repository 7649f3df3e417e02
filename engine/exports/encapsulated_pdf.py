"""The PDF as a DICOM object, which an archive files with the study."""

import highdicom as hd
from pydicom import Dataset, uid

from lesionlens.engine.exports import dicom, text
from lesionlens.engine.exports.case import ExportedCase

_SERIES_NUMBER = 9004


def encapsulate(case: ExportedCase, pdf: bytes, images: list[Dataset]) -> Dataset:
    dataset = dicom.new_object(
        case, images[0], uid.EncapsulatedPDFStorage, "DOC", _SERIES_NUMBER, "PDF", is_report=True
    )
    title = f"{text.document_of(case).title} ({text.status_of(case)})"
    dataset.DocumentTitle = f"{title}. {text.disclaimer(case)}"
    dataset.ConceptNameCodeSequence = [
        hd.sr.CodedConcept("18748-4", "LN", "Diagnostic Imaging Report")
    ]
    dataset.ConversionType = "WSD"
    dataset.AcquisitionDateTime = ""
    dataset.BurnedInAnnotation = "YES"
    dataset.SourceInstanceSequence = [dicom.reference_to(image) for image in images]
    dataset.VerificationFlag = "VERIFIED" if case.signed else "UNVERIFIED"
    dataset.MIMETypeOfEncapsulatedDocument = "application/pdf"
    dataset.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    dataset.EncapsulatedDocumentLength = len(pdf)
    return dataset
