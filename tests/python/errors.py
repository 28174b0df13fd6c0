"""Expecting an error from a table in which some rows name its status, and some its message."""

import re
from contextlib import contextmanager

import pytest
import tenon


@contextmanager
def refused(pattern):
    """The pattern is searched for in a text such as "TN_ERR_SHAPE: the message"."""
    with pytest.raises(tenon.Error) as caught:
        yield
    text = f"{caught.value.status}: {caught.value}"
    assert re.search(pattern, text), f"expected {pattern!r}, got {text!r}"
