"""Change since a prior study. `pairing` needs both studies' images; `comparison` only today's."""
