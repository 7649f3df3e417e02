"""The part that a volume plays in an exam."""
