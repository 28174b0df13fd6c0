"""The extension example runs its own code on a primitive, and mends both mismatches."""

from command import succeed
from tree import BUILD_DIR


def test_it_cubes_each_tensor_and_prints_each_mismatch():
    output = succeed(BUILD_DIR / "bin" / "extension")
    assert output.count("cubed: [64. 27.  8.  1.]") == 1
    assert output.count("cubed: [ 1.  8. 27. 64.]") == 2
    assert "expected Float primitive, got Int" in output
    assert "expected backend cpu, got autodiff(cpu)" in output
