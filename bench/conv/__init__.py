"""Convolutions, and a training step that is made of them."""
