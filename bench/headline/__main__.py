"""`python3 -m bench.headline` renews the README's figures and their chart, and measures nothing."""

from bench.headline import files

files.write()
