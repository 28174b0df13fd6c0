"""Integer products and convolutions."""
