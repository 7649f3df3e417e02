"""The prostate: its size, its suggested zones, and where in it something lies."""
