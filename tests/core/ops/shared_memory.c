/* A fallback from a device whose memory is the host's copies nothing. */
#include "core/remote/fixture.h"

static tn_device *queued;
static const long *transfers;

static int set_up(void **state)
{
    (void)state;
    fixture_open("", "[backend.queued]\nlibrary = " BUILD_DIR "/tests/libqueued.so");
    queued = tn_runtime_device(runtime, "queued");
    transfers = tn_backend_extension(tn_device_backend(queued), "queued.transfers");
    require(transfers);
    return 0;
}

/* Both numbers stay the same while nothing is copied either way. */
static uint64_t copies_so_far(void)
{
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_trim(cpu));
    assert_ok(tn_device_memory_stats(cpu, &stats));
    return stats.allocations + (uint64_t)*transfers;
}

TEST(the_host_reads_any_view_in_place_and_writes_straight_to_the_device)
{
    tn_tensor *x = counting(queued, TN_F32, TN_SHAPE(2, 3));
    tn_tensor *row = tn_broadcast_to(tn_slice(x, 0, 1, 2, 1), TN_SHAPE(2, 3));
    uint64_t before = copies_so_far();
    tn_tensor *product = tn_mul(tn_flip(x, TN_ALL_AXES), row);
    tn_tensor *sums = tn_sum(tn_transpose(x, 0, 1), TN_AXES(1), false);
    assert_int_equal(copies_so_far(), before);
    assert_ptr_equal(tn_tensor_device(product), queued);
    assert_values(product, 15, 16, 15, 6, 4, 0);
    assert_values(sums, 3, 5, 7);
    assert_int_equal(tn_device_route_count(queued, TN_OP_NONE, TN_ROUTE_FALLBACK), 2);
    assert_contains(logged(), "falls back to cpu:0; set");
}

TEST(the_host_waits_for_work_that_writes_its_input_or_reads_its_outputs_buffer)
{
    tn_tensor *x = vector_of(queued, TN_F32, VALUES(1, 2));
    assert_values(tn_neg(tn_add(x, x)), -2, -4);
    assert_values(tn_nonzero(tn_add(x, vector_of(queued, TN_F32, VALUES(-1, 0)))), 1);

    tn_tensor *released = vector_of(queued, TN_F32, VALUES(10, 20));
    tn_tensor *total = tn_add(released, x);
    tn_release(released);
    assert_values(tn_neg(x), -1, -2);
    assert_values(total, 11, 22);
}

TEST(a_quantized_weight_is_shared_too)
{
    tn_tensor *weight = counting(cpu, TN_F32, TN_SHAPE(4, 64));
    weight = tn_quantize(weight, TN_SCHEME_Q8, 32);
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(1, 64));
    tn_tensor *here[] = {tn_to_device(x, queued), tn_to_device(weight, queued)};
    long before = *transfers;
    tn_tensor *result = tn_linear(here[0], here[1], TN_NO_TENSOR);
    assert_int_equal(*transfers, before);
    assert_same(result, tn_linear(x, weight, TN_NO_TENSOR));
}

enum { ROWS = 1 << 18 };

static tn_tensor *rows_of(const tn_tensor *row)
{
    return tn_contiguous(tn_broadcast_to(row, TN_SHAPE(ROWS + 1, 2)));
}

/* Each operand is twice as large as all that the host may hold. */
TEST(a_program_shares_its_constants_inputs_state_and_outputs)
{
    tn_tensor *whole = rows_of(vector_of(queued, TN_F32, VALUES(2, 3)));
    assert_ok(tn_assign(tn_slice(whole, 0, 0, 1, 1), vector_of(queued, TN_F32, VALUES(9, 9))));
    tn_tensor *constant = tn_slice(whole, 0, 1, ROWS + 1, 1);
    tn_tensor *total = tn_ones(TN_SHAPE(ROWS, 2), ON(queued, TN_F32));
    const tn_tensor *x = tn_slice(rows_of(vector_of(queued, TN_F32, VALUES(1, 2))), 0, 0, ROWS, 1);
    assert_ok(tn_device_set_memory_limit(cpu, ROWS * sizeof(float)));
    long before = *transfers;

    tn_graph *graph = tn_graph_new(queued);
    tn_tensor *input = tn_graph_input(graph, TN_SHAPE(ROWS, 2), TN_F32);
    tn_tensor *kept = tn_graph_state(graph, total);
    tn_tensor *scaled = tn_mul(tn_add(input, input), constant);
    assert_ok(tn_assign(kept, tn_mul(kept, scaled)));
    assert_ok(tn_graph_output(graph, tn_add(scaled, input)));
    tn_program *program = tn_graph_compile(graph, NULL);
    tn_graph_release(graph);
    tn_release(whole);
    tn_release(constant);

    tn_tensor *result = NULL;
    for (int run = 0; run < 2; run++) {
        assert_ok(tn_program_run(program, &x, 1, &result, 1));
    }
    tn_program_release(program);
    assert_int_equal(*transfers, before + 2); /* the assign itself, in each run */
    assert_values(tn_slice(result, 0, 0, ROWS, ROWS - 1), 5, 14, 5, 14);
    assert_values(tn_slice(total, 0, 0, ROWS, ROWS - 1), 16, 144, 16, 144);
}

#define SHARED_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, fixture_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SHARED_TEST(the_host_reads_any_view_in_place_and_writes_straight_to_the_device),
        SHARED_TEST(the_host_waits_for_work_that_writes_its_input_or_reads_its_outputs_buffer),
        SHARED_TEST(a_quantized_weight_is_shared_too),
        SHARED_TEST(a_program_shares_its_constants_inputs_state_and_outputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
