"""DICOM files: their headers, the volumes that they make up, and their pixels."""

HELPER_FLAG = "--decode-frames"
"""A packaged program, which has no `python -m`, must call `decoding.serve` when given this."""
