"""The Follow-up dock: what has changed since the prior study."""

from lesionlens.viewer.docks.follow_up.dock import FollowUpDock

__all__ = ["FollowUpDock"]
