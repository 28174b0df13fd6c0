"""The README's figures and their chart, which are both made from docs/performance.md."""
