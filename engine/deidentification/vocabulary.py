"""Free text, reduced to the words of imaging. Nobody can list the names that it may hold."""

import re
import unicodedata

from lesionlens.engine.imaging.diffusion import adc_scale

_WORDS = """
    t1 t1w t2 t2w t2map t2star pd flair stir tirm spair spir fs fat sat fatsat water dixon dark
    fluid tse fse frfse se gre ffe tfe tfl fl3d spgr lava vibe thrive haste ssfse ssh space cube
    vista blade propeller twist disco dce ddce dyn dynamic perf perfusion sub pre post gd contrast
    phase ph tt nd orig map star w ep2d epi diff diffusion dw dwi cdwi sdwi dti trace tracew resolve
    focus zoomit calc bval comp computed syn adc dadc eadc deadc e de adcmap apparent coefficient
    exp exponential fa colfa fractional anisotropy tensor high ax axial tra trans sag sagittal cor
    coronal obl oblique 2d 3d mpr mip loc localizer localiser scout survey surview topogram pl plane
    3pl 3plane three mr mri ct pet wb ac nac noac nonac no non ctac attenuation corrected
    uncorrected tof psf osem osem3d ramla blob os tf vphd vpfx qclear static gated thin soft bone
    standard arterial venous fdg fluorodeoxyglucose psma dotatate dotatoc dcfpyl choline
    fluciclovine naf fluorine gallium carbon nitrogen oxygen rubidium copper zirconium iodine
    siemens healthineers ge gems gehc medical systems healthcare philips toshiba canon uih united
    imaging hitachi fujifilm prostate pelvis abdomen chest thorax lung body whole wholebody other
    unknown brain head neck skull neuro orbit orbits spine cspine tspine lspine knee shoulder ankle
    wrist elbow foot hip hips breast mamma cardiac heart liver pancreas kidney kidneys renal mrcp
    rectum rectal endo uterus cervix becken bassin bekken bacino hu us hounsfield unit units
    normalized counts cnts bq bqml ml g mg mgml cm cm2 cm3 mm2 um2 s sec z eff zeff ed edw pct suv
    suvbw suvlbm suvibw suvbsa james128 janma
"""
_TYPE_WORDS = """
    ORIGINAL DERIVED PRIMARY SECONDARY MIXED NONE VOLUME IMAGE LOCALIZER REFORMATTED SCREEN SAVE
    PROJECTION CSA MAXIMUM MINIMUM MEAN AVERAGE PROCESSED RESAMPLED COMPOSED MOSAIC VFRAME M R I P F
    IN OUT OF IP OP OPP MAGNITUDE REAL IMAGINARY NORM FILTERED DIS2D DIS3D MFSPLIT RGB ANISO ISO
    ISOTROPIC BVALUE SUBTRACT SUBTRACTED SUBTRACTION UNSPECIFIED EMISSION TRANSMISSION HELICAL SPI
    IR SK MTC SS TRSS SP MP OSP PER RG CG PPG FC PFF PFP
""".split()  # noqa: SIM905
"""Of an image's type, its sequence variant and its scan options, besides the words above."""
_ISOTOPES = "11 ?c|13 ?n|15 ?o|18 ?f|64 ?cu|68 ?ga|82 ?rb|89 ?zr|124 ?i"
_NUMBERED = (
    rf"{_ISOTOPES}|c ?11|n ?13|o ?15|f ?18|cu ?64|ga ?68|rb ?82|zr ?89|i ?124|"
    r"(?:11|13|15|18|64|68|82|89|124) (?:carbon|nitrogen|oxygen|fluorine|copper|gallium|rubidium|"
    r"zirconium|iodine)|3 (?:pl|plane)|ph ?\d{1,3}|tt \d{1,3}|(?:[cs]?dwi|dti|d?adc)\d{1,2}"
)
_STEMS = {
    r"t2map\S*": "T2map", r"\S?t2\S*": "T2", r"t1\S*": "T1", r"\S*calcbval\S*": "calc bval",
    r"\S*calc\S*": "calc", r"bval\S*": "bval", r"trace\S*": "trace", r"diff\S*": "diff",
    r"app?arent\S*": "apparent", r"d?eadc\S*": "eADC", r"adcexp\S*|expadc\S*": "exp ADC",
    r"exponenti\S*": "exponential", r"synth\S*": "syn", r"d?dce\S*": "DCE", r"dyn\S*": "dyn",
    r"perf\S*": "perf", r"sub\S*": "sub",
    "pre(contrast|gad)|mask|nati[vf]e?": "pre", "post(contrast|gad)": "post",
    r"uncorr\S*": "uncorrected", r"\S*prosta\S*": "prostate",
    r"\S*pelvi\S*": "pelvis", r"toshiba\S*": "Toshiba", r"canon\S*": "Canon",
}  # fmt: skip
"""What stands for a longer word that tells a series' role by its stem."""
_LISTED = re.compile(rf"(?<!\S)(?:{_NUMBERED}|{'|'.join(_WORDS.split())})(?!\S)", re.I | re.A)
_PIECE = re.compile(rf"(?P<listed>{_LISTED.pattern})|\S+", re.I | re.A)


def imaging_words(text: str) -> str:
    """As it is written if it holds no other words: "t2_tse_tra Dr Rossi" gives "t2 tse tra"."""
    if adc_scale(text):
        return text
    text = unicodedata.normalize("NFKC", text)
    pieces = list(_PIECE.finditer(" ".join(re.findall(r"[^\W_]+", text))))
    if all(piece["listed"] for piece in pieces) and text.isascii() and text.isprintable():
        return text
    return " ".join(filter(None, (piece["listed"] or _stem(piece[0]) for piece in pieces)))


def is_type_word(word: str) -> bool:
    return word in _TYPE_WORDS or _LISTED.fullmatch(word) is not None


def _stem(word: str) -> str:
    return next((stem for form, stem in _STEMS.items() if re.fullmatch(form, word, re.I)), "")
