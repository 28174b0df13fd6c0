"""A backend without the gradient ops gets their formulas, which agree with the CPU's kernels."""

import numpy as np
import pytest
from tenon import op

from arrays import open_device, tensor
from backward import case, gradients, make_input, replayed_gradients
from tree import BUILD_DIR

# Most are large enough to be cut into blocks or tiles.
CASES = [
    case("conv2d", (7, 4, 100, 101), (6, 2, 3, 2), (6,), padding=1, stride=[1, 2], groups=2),
    case("conv2d", (5, 40, 3, 3), (30, 20, 2, 2), groups=2),
    case("conv2d", (2, 3, 2, 3), (2, 3, 3, 2), padding=[7, 5], stride=[2, 1], dilation=[3, 1]),
    case("max_pool2d", (2, 5, 200, 201), kernel=3, stride=2, padding=1),
    case("avg_pool2d", (2, 5, 200, 201), kernel=[2, 3], padding=1),
    case("attention", *[(3, 5, 170, 4)] * 3, (3, 1, 1, 170)),
    case("attention", (2, 4, 300, 4), (1, 2, 700, 4), (1, 2, 700, 3), causal=True),
    case("attention", (1, 1, 900, 8), *[(1, 1, 600, 8)] * 2, (900, 1), causal=True),
    case("attention", (2, 6, 250, 2), *[(2, 1, 260, 2)] * 2, np.tri(250, 260, -3, bool)),
    case("attention", (40, 2, 1, 8), *[(1, 2, 6000, 8)] * 2, scale=0.5),
]


@pytest.fixture(scope="module")
def plain():
    """Its kernels are those of the first release, and it may not fall back."""
    library = BUILD_DIR / "tests" / "libtenon-plain.so"
    return open_device(f"[tenon]\nfallback = error\n[backend.plain]\nlibrary = {library}", "plain")


@pytest.mark.parametrize("find", [gradients, replayed_gradients])
@pytest.mark.parametrize(("name", "specs", "attributes"), CASES)
def test_they_agree_with_the_kernels(cpu, plain, name, specs, attributes, find):
    random = np.random.default_rng(1)
    arrays = [make_input(spec, random) for spec in specs]
    arrays = [a if a.dtype == bool else a.astype(np.float32) for a in arrays]
    floats = [i for i, a in enumerate(arrays) if a.dtype != bool]
    shape = op(name, *(tensor(a, cpu) for a in arrays), **attributes).shape
    common = name, arrays, attributes, random.standard_normal(shape, np.float32), floats
    for got, expected in zip(find(*common, plain), gradients(*common, cpu), strict=True):
        atol = 1e-4 * np.abs(expected).max(initial=1)
        np.testing.assert_allclose(got, expected, rtol=0, atol=atol, strict=True)
