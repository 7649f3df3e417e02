"""Findings as DICOM SEG, RTSTRUCT and SR, NIfTI, CSV and PDF."""
