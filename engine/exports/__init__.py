"""Findings as DICOM SEG and SR, NIfTI, CSV and PDF."""
