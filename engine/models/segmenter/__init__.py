"""Networks that outline an organ."""
