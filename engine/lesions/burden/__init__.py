"""The tumour burden of a whole PET: its hot regions, the liver's sphere, and the totals."""
