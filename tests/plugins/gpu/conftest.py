"""These tests take the backend from --device, and CTest runs them on the stand-in driver."""

import pytest

from toolkits import read_cache
from tree import BUILD_DIR


@pytest.fixture
def backend(pytestconfig):
    name = pytestconfig.getoption("device")
    if name not in ("cuda", "hip"):
        pytest.fail("run these through CTest, or with --device cuda or --device hip")
    return name


@pytest.fixture
def cmake_cache():
    return read_cache(BUILD_DIR)
