"""Radiomic features as the IBSI defines them, and a lesion's row in a table of measurements."""
