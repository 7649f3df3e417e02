"""The part that a volume plays in an exam."""

from enum import StrEnum


class Role(StrEnum):
    """Each equals its name on the command line and in JSON."""

    T2 = "t2"
    DWI = "dwi"
    ADC = "adc"
    T2_SAG = "t2_sag"
    T2_COR = "t2_cor"
    DCE = "dce"
    CT = "ct"
    SUV = "suv"
    PET = "pet"
    IMAGE = "image"

    __repr__ = str.__repr__


ROLE_NAMES = {
    Role.T2: "axial T2",
    Role.DWI: "high-b DWI",
    Role.ADC: "ADC",
    Role.T2_SAG: "sagittal T2",
    Role.T2_COR: "coronal T2",
    Role.DCE: "contrast phases",
    Role.CT: "CT",
    Role.SUV: "PET in SUV",
    Role.PET: "PET without SUV",
    Role.IMAGE: "image",
}
MRI_ROLES = (Role.T2, Role.DWI, Role.ADC)
PET_ROLES = (Role.SUV, Role.PET)
"""One place with two names: the first where an SUV can be made, else the second."""
MAIN_ROLES = (*MRI_ROLES, Role.CT, *PET_ROLES, Role.IMAGE)
"""Those that an outline, a measurement or a patch can read. The others are only looked at."""
