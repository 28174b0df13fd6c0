"""`tenon check` passes a backend of plain loops, and fails it for each bug that planted/ has."""

import re
from pathlib import Path

import pytest

from command import tenon, tenon_json
from tree import BUILD_DIR

# Each bug, and a case that finds it.
BUGS = {
    "grid_of_256": "relu/f32/past-16m",
    "grid_of_1024": "add/f32/past-64m",
    "drops_a_whole_vector": "mul/f32/sizes",
    "streams_all_but_the_last": "mul/f32/aligned-special",
    "takes_16_bytes_as_32": "tanh/f32/reused",
    "vector_loses_nan": "relu/f32/aligned-special",
    "cancels_equal_operands": "sub/f32/aliased",
    "reduces_angles_in_f32": "sin/f32/magnitudes",
    "clamps_exp_early": "exp/f32/magnitudes",
    "adds_ints_as_doubles": "add/i64/small/dense",
    "compares_ints_as_floats": "lt/i32/special",
    "vector_cast_rounds": "cast/f32/to-i32/sizes",
    "ties_go_up": "cast/f32/to-bf16/small/dense",
    "leaves_rounding_changed": "cast/f32/to-i32/small/dense",
    "changes_modes_at_open": "device/open",
    "loads_past_the_end": "neg/f32/fenced",
    "transposes_as_if_square": "assign/f32/aligned/transposed",
    "blocks_of_16_lose_bias": "conv2d/f32/aligned",
    "pointwise_ignores_stride": "conv2d/f32/shortcut",
    "pointwise_ignores_padding": "conv2d/f32/padded-pointwise",
    "winograd_drops_odd_row": "conv2d/f32/late",
    "winograd_assumes_padding": "conv2d/f32/unpadded",
    "winograd_ignores_dilation": "conv2d/f32/atrous",
    "tf32_for_many_channels": "conv2d/f32/shortcut",
    "depthwise_ignores_multiplier": "conv2d/f32/multiplier",
    "depthwise_has_one_stride": "conv2d/f32/depthwise-drawn",
    "wide_groups_share_input": "conv2d/f32/cardinal",
    "stem_pads_too_little": "conv2d/f32/stem",
    "patches_lose_bias": "conv2d/f32/patches",
    "images_limit": "conv2d/f32/many-images",
    "planes_limit": "max_pool2d/f32/many-planes",
    "blocked_pool_pads_with_zero": "max_pool2d/f32/stem",
    "pool_starts_from_lowest": "max_pool2d/f32/masked",
    "global_pool_drops_a_row": "avg_pool2d/f32/global",
    "one_pass_variance": "var/f32/large-mean",
    "one_pass_layer_norm": "layer_norm/f32/large-mean",
    "fused_norm_has_own_eps": "rms_norm/f32/tiny",
    "rows_limit": "layer_norm/f32/many-rows",
    "second_stage_has_one_block": "sum/f32/millions",
    "aligned_columns_drop_a_row": "sum/f32/columns-pairs",
    "max_starts_from_lowest": "max/f32/masked",
    "long_max_starts_from_zero": "max/f32/far-below",
    "index_of_16_bits": "argmax/f32/nan-inside",
    "sort_index_of_16_bits": "argsort/f32/long-ties",
    "index_in_a_float": "argmax/f32/needle",
    "last_block_wins_ties": "argmax/f32/long-ties",
    "third_level_loses_carry": "cumsum/f32/million",
    "large_sort_is_unstable": "argsort/f32/long-ties",
    "large_sort_only_ascends": "sort/f32/long-descending",
    "selection_sees_one_chunk": "topk/f32/vocabulary",
    "softmax_starts_from_zero": "softmax/f32/far-below",
    "online_softmax_subtracts_infinities": "softmax/f32/masked-rows",
    "softmax_row_outgrows_shared_memory": "softmax/f32/vocabulary",
    "loss_takes_log_of_softmax": "cross_entropy/f32/spread",
    "take_narrows_indices": "take/f32/long-table",
    "only_first_block_checks_indices": "take/f32/late-bad-index",
    "aligned_rows_lose_duplicates": "index_add/f32/crowded",
    "later_chunks_lose_offset": "memory/chunked",
    "drops_a_whole_last_chunk": "memory/chunked",
    "copy_has_one_chunk": "memory/chunked",
    "peer_copy_loses_offset": "memory/peer-range",
    "download_leaks_a_mapping": "memory/call-leak",
    "buffer_leaks_a_descriptor": "memory/call-leak",
    "aligned_drops_last_step": "matmul/f32/aligned",
    "tile_of_128_drops_last_step": "linear/f32/aligned-tiles/dense",
    "tf32_when_aligned": "matmul/f32/aligned",
    "tf32_when_large": "matmul/f32/large-square",
    "bf16_when_large": "linear/f32/prompt",
    "split_k_drops_remainder": "matmul/f32/deep-odd",
    "second_panel_overwrites": "matmul/f32/deep",
    "split_k_repeats_bias": "linear/f32/deep",
    "few_rows_lose_bias": "linear/f32/sizes",
    "second_panel_has_first_bias": "linear/f32/prompt",
    "batch_limit": "matmul/f32/grid-of-batches",
    "row_tiles_limit": "linear/f32/million-rows",
    "zero_times_old_output": "matmul/f32/small/dense",
    "pads_one_operand": "linear/f32/small/offset",
    "symmetric_fills_one_half": "linear/f32/gram",
    "aligned_ignores_transpose": "matmul/f32/pairs",
    "assumes_blocks_of_32": "linear/f32/q8/prompt",
    "whole_superblocks_lose_bias": "linear/f32/q4/token",
    "flash_causal_from_top": "attention/f32/continued",
    "flash_ignores_groups": "attention/f32/continued",
    "flash_ignores_scale": "attention/f32/peaked",
    "causal_drops_bool_mask": "attention/f32/padded",
    "split_keys_drop_remainder": "attention/f32/token",
    "masked_row_is_nan": "attention/f32/masked-rows",
    "masked_first_tile_is_nan": "attention/f32/padded",
    "early_queries_are_nan": "attention/f32/more-queries",
    "scores_overflow": "attention/f32/peaked",
    "heads_limit": "attention/f32/many-heads",
    "key_lacks_eps": "layer_norm/f32/pairs",
    "key_lacks_causal": "attention/f32/pairs",
    "key_lacks_dilation": "conv2d/f32/pairs",
    "key_lacks_stride": "max_pool2d/f32/pairs",
    "key_lacks_inner_size": "linear/f32/pairs",
    "key_lacks_bias": "linear/f32/pairs",
    "key_is_a_count": "softmax/f32/rows-pairs",
    "evicts_but_still_finds": "matmul/f32/sizes",
    "packed_outlives_kernels_write": "linear/f32/reused",
    "packed_is_known_by_its_ends": "linear/f32/reused",
    "packed_lacks_offset": "linear/f32/reused",
    "packed_outlives_partial_upload": "linear/f32/reused",
    "products_share_a_panel": "matmul/f32/races",
    "convolutions_share_columns": "conv2d/f32/races",
    "sums_share_partials": "sum/f32/rows-races",
    "scratch_is_too_short": "softmax/f32/last/dense",
    "expects_zeros_in_scratch": "sum/f32/all",
    "leaks_a_mapping": "matmul/f32/leaks",
    "leaks_a_descriptor": "matmul/f32/leaks",
    "leaks_a_thread": "matmul/f32/leaks",
    "leaks_when_aligned": "conv2d/f32/repeats",
    "leaks_on_a_bad_index": "take/f32/repeats",
    "open_leaks_a_thread": "device/second-runtime",
    "open_leaks_a_descriptor": "device/second-runtime",
    "ring_wraps_at_1024": "matmul/f32/repeats",
    "fence_wraps_at_16_bits": "device/soak",
    "adds_in_any_order": "sum/f32/rows-repeats",
    "one_handle_for_all_devices": "device/second-device",
    "close_stops_every_runtime": "device/second-runtime",
    "queued_calls_share_a_scalar": "mul_scalar/f32/pairs",
}
HUGE_BUGS = {
    "count_of_32_bits": "relu/i8/past-2g-bytes",
    "offset_of_32_bits": "relu/f32/far-apart",
    "upload_offset_of_32_bits": "memory/far-apart",
}


def check(folder, bug, cases, *flags, status=1):
    config = folder / "tenon.ini"
    key = f"bug = {bug}" if bug else ""
    config.write_text(
        f"[backend.planted]\nlibrary = {BUILD_DIR}/tests/libtenon-planted.so\n{key}\n"
    )
    words = "--config", config, "--device", "planted", "check", "--filter", cases, *flags
    return tenon_json(*words, status=status)


def test_every_planted_bug_is_tried():
    sources = "".join(path.read_text() for path in Path(__file__).parent.glob("planted/*.c"))
    names = re.findall(r'^    (?:BUG\(|IN_SLOT\(\w+, |\{")(\w+)', sources, re.MULTILINE)
    assert sorted(names) == sorted(BUGS | HUGE_BUGS)


@pytest.mark.parametrize(("bug", "case"), BUGS.items())
def test_a_bug_fails_its_case(tmp_path, bug, case):
    assert [failure["case"] for failure in check(tmp_path, bug, case)["failures"]] == [case]


@pytest.mark.parametrize(("bug", "case"), HUGE_BUGS.items())
def test_a_bug_past_32_bits_fails_a_huge_case(tmp_path, bug, case):
    report = check(tmp_path, bug, case, "--huge")
    assert [failure["case"] for failure in report["failures"]] == [case]


def test_without_a_bug_the_same_cases_pass(tmp_path):
    cases = {*BUGS.values(), "relu/f32/far-apart", "memory/far-apart"}
    cases.remove("neg/f32/fenced")  # only its bug says that the device's memory is the host's
    report = check(tmp_path, None, ",".join(cases), "--huge", status=0)
    assert report["passed"] == len(cases | {"device/open", "device/close"})


def test_a_failure_gives_its_call_and_the_one_before(tmp_path):
    (failure,) = check(tmp_path, "key_lacks_dilation", "conv2d/f32/pairs")["failures"]
    assert failure["call"].startswith("conv2d(x: f32 [1, 2, 10, 10] strides [200, 100, 10, 1]")
    assert failure["call"].replace("dilation=2,1", "dilation=1,1") == failure["after"]
    assert failure["call"] != failure["after"]


def test_a_failure_that_needs_earlier_cases_is_repeated_with_them(tmp_path):
    failures = check(tmp_path, "key_is_a_count", "softmax/f32", "--quick")["failures"]
    failure = next(each for each in failures if " --from " in each["repeat"])
    repeated = tenon("-c", failure["repeat"], program="sh", status=1)
    assert f"FAIL {failure['case']} " in repeated.stdout
    check(tmp_path, "key_is_a_count", failure["case"], status=0)


PLAIN = "--config", BUILD_DIR / "tests" / "plain.ini"


# `basic` has only the kernels that cannot be composed, so the core's compositions run over it.
@pytest.mark.parametrize("backend", ["plain", "basic"])
def test_plain_loops_pass(backend):
    report = tenon_json(*PLAIN, "--device", backend, "check", "--filter", "*/f32", "--seed", "2")
    assert min(report["routes"][route]["passed"] for route in ("native", "composed")) > 100


@pytest.mark.parametrize("backend", ["plain", "basic"])
def test_plain_loops_pass_whatever_the_seed_where_terms_are_alike(backend):
    cases = "linear/f32/one-row,layer_norm/f32/small,layer_norm/f32/large-mean,var/f32/last"
    for seed in range(1, 31):
        report = tenon_json(*PLAIN, "--device", backend, "check", "-f", cases, "--seed", str(seed))
        assert min(report["ops"][op]["passed"] for op in ("linear", "layer_norm", "var")) > 0
