"""ONNX's own node tests. Each is right or is refused as unsupported."""

import re

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from onnx_models import check_model, run_model
from onnx_nodes import RIGHT, UNSUPPORTED, all_cases, has_tenon_tensors, verdict

REFUSED = (
    "image_decoder|training_dropout(_default)?(_mask)?$"
    "|averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)

# Tenon misses these by ONNX's tolerance, since their expected values hold NumPy's rounding errors.
# Each has a test against the formula in f64 instead.
ROUNDED = "dft_inverse(_opset19)?$|attention_4d_causal_fp16_expanded$"

# These spell out a formula that loses the digits which their expected values have. ONNX's own
# evaluator does not give those either, so it is the judge.
UNATTAINABLE = "logsoftmax_small_log_probability.*expanded"


@pytest.fixture(scope="module")
def cases():
    return all_cases()


def test_those_of_tenons_dtypes_are_right(cases):
    apart = f"{UNATTAINABLE}|{ROUNDED}"
    ours = [c for c in cases if has_tenon_tensors(c) and not re.search(apart, c.name)]
    verdicts = {case.name: verdict(case) for case in ours}
    faults = {
        name: (kind, reason)
        for name, (kind, reason) in verdicts.items()
        if kind != (UNSUPPORTED if re.search(REFUSED, name) else RIGHT)
    }
    assert faults == {}
    assert len(verdicts) > 2000


def test_a_spelled_out_formula_gives_what_the_evaluator_gives(cases):
    for case in cases:
        if re.search(UNATTAINABLE, case.name):
            inputs = {"x": case.data_sets[0][0][0]}
            expected = ReferenceEvaluator(case.model).run(None, inputs)
            check_model(case.model, inputs, expected, rtol=case.rtol, atol=case.atol)


def exact_result(name, inputs):
    wide = [x.astype(np.float64) for x in inputs]
    if "dft" in name:
        y = np.fft.ifft(wide[0] @ [1, 1j], axis=1)
        return np.stack([y.real, y.imag], -1)
    q, k, v = wide
    terms = np.tril(np.exp(q @ k.swapaxes(2, 3) / np.sqrt(q.shape[3])))
    return terms / terms.sum(3, keepdims=True) @ v


def test_those_with_rounded_expectations_follow_their_formulas(cases):
    chosen = [case for case in cases if re.search(ROUNDED, case.name)]
    assert len(chosen) == 3
    for case in chosen:
        given, (wanted,) = case.data_sets[0]
        inputs = dict(zip((port.name for port in case.model.graph.input), given, strict=True))
        (result,) = run_model(case.model, inputs)
        assert result.dtype == wanted.dtype
        np.testing.assert_allclose(result, exact_result(case.name, given), case.rtol, case.atol)


def test_those_of_other_types_are_refused(cases):
    for case in cases:
        if not has_tenon_tensors(case):
            assert verdict(case)[0] == UNSUPPORTED, case.name
