"""The chains as Tenon's programs, with a kernel for each op."""

import functools

from bench.graphs import with_tenon

version = with_tenon.version
ways = functools.partial(with_tenon.ways, fused=False)
