"""Dynamic contrast: which volumes are the phases of one run, where they lie, and what they show."""
