"""ONNX's own node tests. Each is right or is refused as unsupported."""

import re

import pytest
from onnx.reference import ReferenceEvaluator

from onnx_models import check_model
from onnx_nodes import RIGHT, UNSUPPORTED, all_cases, has_tenon_tensors, verdict

REFUSED = "image_decoder|training_dropout(_default)?(_mask)?$"

# These spell out a formula that loses the digits which their expected values have. ONNX's own
# evaluator does not give those either, so it is the judge.
UNATTAINABLE = "logsoftmax_small_log_probability.*expanded"


@pytest.fixture(scope="module")
def cases():
    return all_cases()


def test_those_of_tenons_dtypes_are_right(cases):
    ours = [c for c in cases if has_tenon_tensors(c) and not re.search(UNATTAINABLE, c.name)]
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


def test_those_of_other_types_are_refused(cases):
    for case in cases:
        if not has_tenon_tensors(case):
            assert verdict(case)[0] == UNSUPPORTED, case.name
