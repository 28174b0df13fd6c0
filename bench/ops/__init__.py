"""The ops on the CPU, beside NumPy and PyTorch."""
