"""Counts in words."""


def counted(count: int, thing: str) -> str:
    """As in "1 lesion" and "1,200 lesions"."""
    return f"{count:,} {thing}{'s' * (count != 1)}"
