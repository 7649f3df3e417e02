"""Generated DICOM studies with known answers, for the demo, the manual and the tests."""

from lesionlens.engine.imaging.phantom.study import Phantom, PhantomKind, write_phantom

__all__ = ["Phantom", "PhantomKind", "write_phantom"]
