"""ONNX's own node tests, from the `onnx` package.

As a program it reports on those whose names match a regular expression, or on all. It then needs
the build tree's `python` folder on PYTHONPATH.
"""

import collections
import re
import sys
import warnings

import numpy as np
import onnx
import tenon
from onnx import numpy_helper
from onnx.backend.test.case import node

from arrays import NAMES
from onnx_models import COMPILED, EAGER, assert_same, run_model

RIGHT, UNSUPPORTED, WRONG = "right", "unsupported", "wrong"


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def has_tenon_tensors(case):
    ports = [*case.model.graph.input, *case.model.graph.output]
    values = [as_array(value) for side in case.data_sets[0] for value in side]
    return all(port.type.HasField("tensor_type") for port in ports) and all(
        np.asarray(value).dtype in NAMES for value in values
    )


def all_cases():
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return node.collect_testcases(None)


def check_case(case, device, max_programs):
    for given, wanted in case.data_sets:
        names = [port.name for port in case.model.graph.input]
        inputs = dict(zip(names, map(as_array, given), strict=True))
        results = run_model(case.model, inputs, device, max_programs)
        expected = [np.asarray(as_array(value)) for value in wanted]
        if "bernoulli" in case.name:
            # The expected values are one draw of NumPy's, so only their kind can agree.
            results, expected = ([x * (1 - x) for x in side] for side in (results, expected))
        # ONNX's own runner allows bf16 two units in the last place.
        has_bf16 = any(value.dtype.name == "bfloat16" for value in expected)
        assert_same(results, expected, max(case.rtol, 2**-6) if has_bf16 else case.rtol, case.atol)


def verdict(case, device=None):
    """One of the three verdicts, and its reason. It runs eagerly and as a program."""
    try:
        for max_programs in (EAGER, COMPILED):
            check_case(case, device, max_programs)
    except tenon.Error as error:
        is_refusal = error.status == "TN_ERR_UNSUPPORTED_OP" and "unsupported" in str(error)
        return UNSUPPORTED if is_refusal else WRONG, f"{error.status}: {error}"
    except AssertionError as error:
        return WRONG, " ".join(str(error).split())[:300]
    return RIGHT, ""


def main():
    counts = collections.Counter()
    for case in all_cases():
        if re.search("".join(sys.argv[1:2]), case.name) and has_tenon_tensors(case):
            kind, reason = verdict(case)
            counts[kind] += 1
            if kind != RIGHT:
                print(f"{kind} {case.name}: {reason}", flush=True)
    print(f"of {counts.total()}:", ", ".join(f"{n} {kind}" for kind, n in counts.items()))


if __name__ == "__main__":
    main()
