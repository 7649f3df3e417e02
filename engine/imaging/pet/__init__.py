"""PET's headers, and the SUV that follows from them."""
