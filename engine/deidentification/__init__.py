"""Copies of a study that read as the original does, and say nothing of whose it is."""
