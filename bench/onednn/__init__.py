"""Whole image classifiers on the oneDNN backend."""
