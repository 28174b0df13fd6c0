"""What the benchmarks of language models share: their peers, and the files that those read."""
