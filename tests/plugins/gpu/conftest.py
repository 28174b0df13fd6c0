"""These tests take the backend from --device, and CTest runs them on the stand-in driver."""

import re

import pytest

from tree import BUILD_DIR


@pytest.fixture
def backend(pytestconfig):
    name = pytestconfig.getoption("device")
    if name not in ("cuda", "hip"):
        pytest.fail("run these through CTest, or with --device cuda or --device hip")
    return name


@pytest.fixture
def cmake_cache():
    text = (BUILD_DIR / "CMakeCache.txt").read_text()
    return dict(re.findall(r"^(\w+):\w+=(.*)$", text, re.MULTILINE))
