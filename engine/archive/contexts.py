"""Which classes and transfer syntaxes to propose, within an association's 128 contexts."""

from collections.abc import Collection, Sequence

from pydicom import uid
from pynetdicom import build_context
from pynetdicom.presentation import PresentationContext

from lesionlens.engine.archive.objects import Kind

MOST_CONTEXTS = 128
UNCOMPRESSED = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
"""Explicit first: without their VRs, private b-values and SUV factors are harder to read."""
_OTHER_SYNTAXES = (
    uid.JPEGLosslessSV1, uid.JPEGLossless, uid.JPEGLSLossless, uid.JPEG2000Lossless,
    uid.RLELossless, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.ExplicitVRBigEndian,
    uid.JPEG2000, uid.JPEGLSNearLossless, uid.JPEGExtended12Bit, uid.JPEGBaseline8Bit,
)  # fmt: skip
_USUAL_CLASSES = (
    uid.MRImageStorage, uid.CTImageStorage, uid.PositronEmissionTomographyImageStorage,
    uid.EnhancedMRImageStorage, uid.SecondaryCaptureImageStorage, uid.EnhancedCTImageStorage,
    uid.EnhancedPETImageStorage, uid.LegacyConvertedEnhancedMRImageStorage,
    uid.LegacyConvertedEnhancedCTImageStorage, uid.LegacyConvertedEnhancedPETImageStorage,
    uid.EnhancedMRColorImageStorage, uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage, uid.MRSpectroscopyStorage,
    uid.ParametricMapStorage, uid.SegmentationStorage, uid.RTStructureSetStorage, uid.RTDoseStorage,
    uid.RTPlanStorage, uid.EncapsulatedPDFStorage, uid.BasicTextSRStorage, uid.EnhancedSRStorage,
    uid.ComprehensiveSRStorage, uid.Comprehensive3DSRStorage, uid.XRayRadiationDoseSRStorage,
    uid.RadiopharmaceuticalRadiationDoseSRStorage, uid.KeyObjectSelectionDocumentStorage,
    uid.GrayscaleSoftcopyPresentationStateStorage, uid.RawDataStorage,
    uid.RealWorldValueMappingStorage, uid.SpatialRegistrationStorage,
    uid.UID("1.3.12.2.1107.5.9.1"),  # Siemens' CSA non-image
)  # fmt: skip
_MOST_CLASSES = 80


def classes_to_take(in_study: Sequence[str]) -> list[uid.UID]:
    """Those that the archive says the study has, if it does, and then the usual ones."""
    named = (uid.UID(each, validation_mode=0) for each in in_study)
    valid = (each for each in named if each.is_valid)
    return list(dict.fromkeys((*valid, *_USUAL_CLASSES)))[:_MOST_CLASSES]


def contexts_to_get(classes: Sequence[uid.UID]) -> list[PresentationContext]:
    """A context for each compression, so that the archive can send images as it holds them."""
    contexts = [build_context(each, list(UNCOMPRESSED)) for each in classes]
    images = (each for each in classes if "Image" in each.name or each == uid.SegmentationStorage)
    contexts += [build_context(each, syntax) for each in images for syntax in _OTHER_SYNTAXES]
    return contexts[: MOST_CONTEXTS - 1]


def contexts_to_send(kinds: Collection[Kind]) -> list[PresentationContext]:
    """Each class uncompressed, which every archive of it must take, and each file as it is."""
    classes = dict.fromkeys(kind.sop_class for kind in kinds)
    contexts = [build_context(each, list(UNCOMPRESSED)) for each in classes]
    contexts += [build_context(*kind) for kind in kinds]
    return contexts[:MOST_CONTEXTS]
