"""The protocol of a reader study and the scoring of its marks."""
