"""The Report dock: what is said of the whole exam, the signature, and addenda."""

from lesionlens.viewer.docks.report.dock import ReportDock

__all__ = ["ReportDock"]
