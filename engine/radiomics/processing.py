"""How each kind of image is prepared for its features. A paper must state all of it."""

from dataclasses import dataclass, replace

from lesionlens.engine.imaging import Role

BINS = 32


@dataclass(frozen=True)
class Processing:
    voxel_mm: float
    """Image and outline are resampled to cubes of this side."""
    bin_width: float | None = None
    """In the image's unit. None, for arbitrary units: `BINS` bins over the lesion's range."""
    lowest: float = 0.0
    """Where bins of a fixed width begin. Lower values are left out of the intensity mask."""

    def in_words(self, unit: str) -> str:
        bins = f"{BINS} bins over the lesion's range, in arbitrary units"
        if self.bin_width:
            width = f"{self.bin_width:g} {'× ' * unit[:1].isdigit()}{unit}"
            bins = f"bins of {width} from {self.lowest:g}, lower values left out"
        return (
            f"3D, unfiltered; trilinear resampling to {self.voxel_mm:g} mm cubes, with the outline "
            f"cut at 0.5; {bins}; texture at a distance of 1 voxel, with all directions merged"
        )


_USUAL = {
    Role.CT: Processing(2.0, bin_width=25.0, lowest=-1000.0),
    Role.SUV: Processing(3.0, bin_width=0.25),
    Role.PET: Processing(3.0),
    Role.T2: Processing(1.0),
    Role.DWI: Processing(1.0),
    Role.ADC: Processing(1.0, bin_width=25.0),
    Role.IMAGE: Processing(2.0),
}
ROLES = tuple(_USUAL)


def processing_for(role: Role, voxel_mm: float | None = None) -> Processing:
    return replace(_USUAL[role], voxel_mm=voxel_mm) if voxel_mm else _USUAL[role]
