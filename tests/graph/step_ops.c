/* The ops that take indices, a length, positions or a seed as a tensor see each run's own. */
#include "graph/programs.h"

#include <math.h>

enum { HEADS = 2, CAPACITY = 6, SIZE = 4 };

/* One step of a decoder. `cache` is [2, HEADS, CAPACITY, SIZE], and `position` is i32 [1]. */
static tn_tensor *decode(tn_tensor *cache, const tn_tensor *token, const tn_tensor *position)
{
    tn_tensor *noisy = tn_add(token, tn_normal_from(tn_tensor_shape(token), position, TN_F32));
    tn_tensor *turned = tn_rope(tn_dropout(noisy, position, 0.25), position, 100, 0, true);
    tn_tensor *keys = tn_slice(cache, 0, 0, 1, 1), *values = tn_slice(cache, 0, 1, 2, 1);
    assert_ok(tn_index_assign(keys, position, turned, 2));
    assert_ok(tn_index_assign(values, position, token, 2));
    return tn_attention_up_to(turned, keys, values, tn_add_scalar(position, TN_INT(1)),
                              TN_NO_TENSOR, TN_NO_SCALAR, true);
}

static tn_tensor *spoilt_cache(tn_device *device)
{
    return tn_full(TN_SHAPE(2, HEADS, CAPACITY, SIZE), TN_FLOAT(NAN), ON(device, TN_F32));
}

static void check_decoding(tn_device *device)
{
    const tn_shape shape = TN_SHAPE(1, HEADS, 1, SIZE);
    tn_tensor *cache = spoilt_cache(device), *eager_cache = spoilt_cache(cpu);
    tn_graph *graph = graph_on(device);
    tn_tensor *token = tn_graph_input(graph, shape, TN_F32);
    tn_tensor *position = tn_graph_input(graph, TN_SHAPE(1), TN_I32);
    tn_program *step = program_of(graph, decode(tn_graph_state(graph, cache), token, position));
    for (int at = 0; at < CAPACITY; at++) {
        token = noise(cpu, TN_F32, shape, (uint64_t)at + 100);
        position = vector_of(cpu, TN_I32, VALUES(at));
        tn_tensor *got =
            run_on(step, INPUTS(tn_to_device(token, device), tn_to_device(position, device)));
        assert_close(got, decode(eager_cache, token, position), 1e-5);
        assert_close(cache, eager_cache, 1e-5);
    }
    assert_refused(run_on(step, INPUTS(tn_to_device(token, device),
                                       vector_of(device, TN_I32, VALUES(CAPACITY)))),
                   TN_ERR_INDEX, "out of range");
}

TEST(a_decoders_step_replays_on_any_backend)
{
    check_decoding(cpu);
    for (int kernels = 0; kernels < 2; kernels++) {
        programs_release();
        fixture_open("fallback = allow", kernels ? "kernels = true" : "");
        check_decoding(remote);
    }
}

TEST(a_write_at_indices_needs_no_kernel_and_reads_its_values_first)
{
    const char *const settings[] = {"", "kernels = true\nminor = 0"};
    for (size_t i = 0; i < 2 * COUNT_OF(settings); i++) {
        programs_release();
        fixture_open("fallback = error", settings[i / 2]);
        tn_device *device = i % 2 ? remote : cpu;
        tn_tensor *kept = counting(device, TN_F32, TN_SHAPE(2, 3));
        tn_graph *graph = graph_on(device);
        tn_tensor *row = tn_slice(tn_graph_state(graph, kept), 0, 1, 2, 1);
        assert_ok(tn_index_assign(row, tn_graph_input(graph, TN_SHAPE(3), TN_I64), row, 1));
        tn_program *turn = program_of(graph, row);
        assert_values(run_on(turn, INPUTS(vector_of(device, TN_I64, VALUES(1, -1, 0)))), 5, 3, 4);
        assert_values(kept, 0, 1, 2, 5, 3, 4);
    }
}

static tn_tensor *gradient_through_all(const tn_tensor *x, const tn_tensor *number)
{
    tn_device *twin = tn_device_autodiff(cpu);
    tn_tensor *leaf = tn_require_grad(tn_to_device(x, twin)), *held = tn_to_device(number, twin);
    tn_tensor *keys = tn_rope(tn_dropout(leaf, held, 0.25), held, 100, 2, false);
    tn_tensor *heads = tn_attention_up_to(leaf, keys, leaf, held, TN_NO_TENSOR, TN_NO_SCALAR, true);
    return gradient_of(tn_sum(tn_square(heads), TN_ALL_AXES, false), leaf);
}

TEST(their_gradients_record)
{
    tn_tensor *x = noise(cpu, TN_F32, TN_SHAPE(1, HEADS, CAPACITY, SIZE), 1);
    tn_graph *graph = graph_on(cpu);
    tn_tensor *traced = input_like(graph, x);
    tn_program *program =
        program_of(graph, gradient_through_all(traced, tn_graph_input(graph, TN_SHAPE(1), TN_U8)));
    for (int length = 2; length <= CAPACITY; length += 2) {
        tn_tensor *number = vector_of(cpu, TN_U8, VALUES(length));
        assert_close(run_on(program, INPUTS(x, number)), gradient_through_all(x, number), 1e-5);
    }
}

static tn_tensor *attend(const tn_tensor *x, const tn_tensor *length)
{
    return tn_attention_up_to(x, x, x, length, TN_NO_TENSOR, TN_NO_SCALAR, true);
}

static void check_huge_lengths(tn_device *device)
{
    const uint64_t huge[] = {UINT64_MAX, UINT64_C(1) << 63, 2};
    const tn_shape shape = TN_SHAPE(3, HEADS, CAPACITY, SIZE);
    tn_tensor *length = tn_from_bytes(huge, sizeof huge, TN_SHAPE(3), ON(device, TN_U64));
    tn_tensor *x = noise(cpu, TN_F32, shape, 1);
    tn_tensor *expected = attend(x, vector_of(cpu, TN_I64, VALUES(CAPACITY, CAPACITY, 2)));
    x = tn_to_device(x, device);
    assert_close(attend(x, length), expected, 1e-5);

    tn_device *twin = tn_device_autodiff(device);
    tn_tensor *tracked = attend(tn_require_grad(tn_to_device(x, twin)), tn_to_device(length, twin));
    assert_close(tn_to_device(tracked, device), expected, 1e-5);

    tn_graph *graph = graph_on(device);
    tn_program *program = program_of(graph, attend(x, tn_graph_input(graph, TN_SHAPE(3), TN_U64)));
    assert_close(run_on(program, INPUTS(length)), expected, 1e-5);
}

TEST(an_unsigned_length_too_large_for_i64_covers_every_key)
{
    check_huge_lengths(cpu);
    for (int kernels = 0; kernels < 2; kernels++) {
        programs_release();
        fixture_open("fallback = allow", kernels ? "kernels = true" : "");
        check_huge_lengths(remote);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(a_decoders_step_replays_on_any_backend),
        GRAPH_TEST(an_unsigned_length_too_large_for_i64_covers_every_key),
        GRAPH_TEST(a_write_at_indices_needs_no_kernel_and_reads_its_values_first),
        GRAPH_TEST(their_gradients_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
