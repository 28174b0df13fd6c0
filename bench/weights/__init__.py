"""Products and convolutions with constant weights."""
