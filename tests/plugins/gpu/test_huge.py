"""More than 2^31 elements."""

import numpy as np
from tenon import op

from arrays import tensor

ROW = 2**16 + 16
ROWS = 2**15


def test_elements_past_2_to_the_31_are_written_and_read(device):
    pattern = (np.arange(ROW) % 100).astype(np.uint8)
    steps = (np.arange(ROWS) % 50).astype(np.uint8)
    steps[-1] = 150
    x = op("add", tensor(pattern, device), tensor(steps[:, None], device))
    flat = op("reshape", x, shape=[-1])
    count = ROW * ROWS
    assert count > 2**31

    places = np.array([0, 2**30 - 1, 2**30, 2**31 - 1, 2**31, 2**31 + 12345, count - 1])
    expected = pattern[places % ROW] + steps[places // ROW]
    assert op("take", flat, tensor(places, device)).numpy().tolist() == expected.tolist()
    assert op("argmax", flat).numpy() == count - ROW + 99

    last_column = op("slice", x, axis=1, start=ROW - 1)
    assert op("sum", last_column).numpy() == (steps.astype(int) + int(pattern[-1])).sum()

    op("assign", flat, tensor(np.uint8(7), device))
    assert op("take", flat, tensor(places, device)).numpy().tolist() == [7] * len(places)
