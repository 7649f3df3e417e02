"""The figures of accuracy that training and reader studies share."""

CHANCE = "chance"
"""The name of the baseline that knows nothing."""
