/* Eager ops on a backend that has no kernels. */
#include "npu/fixture.h"

#include <pthread.h>

enum { KEPT_GROUPS = 1024 };

static tn_tensor *matrix(tn_device *device)
{
    return counting(device, TN_F32, TN_SHAPE(4, 6));
}

TEST(a_call_is_compiled_once_whatever_its_buffers_and_offsets)
{
    tn_tensor *x = matrix(npu);
    for (int64_t row = 0; row < 4; row++) {
        tn_tensor *sum =
            tn_sum(tn_slice(row % 2 ? x : matrix(npu), 0, row, row + 1, 1), TN_ALL_AXES, false);
        assert_values(sum, (double)(15 + 36 * row));
    }
    assert_int_equal(counted->offers, 1);
    assert_int_equal(counted->compiles, 1);
    assert_int_equal(counted->launches, 4);
}

TEST(routes_follow_from_what_it_takes)
{
    assert_int_equal(tn_device_route(npu, TN_OP_EXP, TN_F32), TN_ROUTE_NATIVE);
    assert_int_equal(tn_device_route(npu, TN_OP_SILU, TN_F32), TN_ROUTE_COMPOSED);
    assert_int_equal(tn_device_route(npu, TN_OP_EXP, TN_F64), TN_ROUTE_FALLBACK);
    assert_true(tn_device_runs_as_graph(npu, TN_OP_EXP, TN_F32));
    assert_false(tn_device_runs_as_graph(npu, TN_OP_SILU, TN_F32));
    assert_false(tn_device_runs_as_graph(npu, TN_OP_CONCAT, TN_F32));
    assert_false(tn_device_runs_as_graph(cpu, TN_OP_EXP, TN_F32));
    assert_false(tn_device_runs_as_graph(npu, (tn_op)-1, (tn_dtype)99));
}

static tn_op watched;
static long offers; /* of that op, and not of the parts of its composition */

static tn_dtype_set every_dtype(const tn_context *at, tn_op op)
{
    (void)at;
    return op == TN_OP_ASSIGN ? 0 : UINT64_MAX;
}

static tn_status count_offer(const tn_context *at, const tn_subgraph *offer)
{
    (void)at;
    offers += offer->nodes[0]->op == watched;
    return TN_OK;
}

/* A backend that is offered every op and claims none. Each offer is then a call with a new key. */
static void open_bystander(void)
{
    tn_graph_backend *table = npu_load("fallback = allow", "");
    table->flags = TN_GRAPH_STRIDED;
    table->dtypes = every_dtype;
    table->claim = count_offer;
    require(npu = tn_runtime_device(runtime, "npu"));
}

static void watch(const char *name)
{
    tn_op_info info = {.size = sizeof info};
    assert_ok(tn_op_describe(name, &info));
    watched = info.op;
}

#define assert_is_new(call)                                                                        \
    do {                                                                                           \
        offers = 0;                                                                                \
        require((call) && offers > 0);                                                             \
        offers = 0;                                                                                \
        require((call) && offers == 0);                                                            \
    } while (0)

TEST(calls_that_differ_in_one_attribute_share_nothing)
{
    static const struct {
        const char *op;
        int32_t input_count;
        const char *attributes[6];
    } cases[] = {
        {"leaky_relu", 1, {"", "alpha=0.5"}},
        {"gelu", 1, {"", "approximate=true"}},
        {"clip", 1, {"min=1", "min=2", "max=1", "max=2"}},
        {"cast", 1, {"dtype=f8e5m2", "dtype=f8e5m2 saturate=false", "dtype=f8e4m3"}},
        {"var", 1, {"", "correction=1", "axes=1", "axes=2"}},
        {"sort", 1, {"", "descending=true", "axis=0"}},
        {"topk", 1, {"k=1", "k=2", "k=2 largest=false"}},
        {"tril", 1, {"", "diagonal=1"}},
        {"rms_norm", 1, {"", "eps=0.5"}},
        {"attention", 3, {"", "causal=true", "scale=3"}},
        {"conv2d", 2, {"stride=9", "stride=8", "stride=9,8", "stride=9 padding=0,1"}},
        {"max_pool2d",
         1,
         {"kernel=3 stride=9", "kernel=3,2 stride=9", "kernel=3,2 stride=9 dilation=1,2"}},
        {"quantize", 1, {"scheme=q8", "scheme=mxfp8", "scheme=q8 block=3", "scheme=q8 block=2"}},
        {"add_scalar", 1, {"value=0.0", "value=-0.0", "value=17"}},
        {"scalar_sub", 1, {"value=1"}},
        {"sub_scalar", 1, {"value=1"}},
    };
    open_bystander();
    const tn_tensor *x = counting(npu, TN_F32, TN_SHAPE(4, 4, 4, 4));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        watch(cases[i].op);
        for (const char *const *each = cases[i].attributes; *each; each++) {
            assert_is_new(
                by_name(cases[i].op, (const tn_tensor *[]){x, x, x}, cases[i].input_count, *each));
        }
    }
    const tn_tensor *logits = matrix(npu);
    const tn_tensor *classes = counting(npu, TN_I64, TN_SHAPE(4));
    const tn_tensor *column = tn_reshape(classes, TN_SHAPE(4, 1));
    watch("cross_entropy");
    assert_is_new(by_name("cross_entropy", INPUTS(logits, classes), "ignore_index=1"));
    assert_is_new(by_name("cross_entropy", INPUTS(logits, classes), "ignore_index=2"));
    watch("scatter");
    assert_is_new(tn_scatter(logits, column, tn_slice(logits, 1, 0, 1, 1), 1, false));
    assert_is_new(tn_scatter(logits, column, tn_slice(logits, 1, 0, 1, 1), 1, true));
    watch("rope");
    assert_is_new(tn_rope(logits, classes, 100, 4, false));
    assert_is_new(tn_rope(logits, classes, 200, 4, false));
    assert_is_new(tn_rope(logits, classes, 100, 2, false));
    assert_is_new(tn_rope(logits, classes, 100, 4, true));
    watch("dropout");
    assert_is_new(tn_dropout(logits, tn_slice(classes, 0, 0, 1, 1), 0.5));
    assert_is_new(tn_dropout(logits, tn_slice(classes, 0, 0, 1, 1), 0.25));
    watch("uniform");
    assert_is_new(tn_uniform(TN_SHAPE(4), 1, ON(npu, TN_F32)));
    assert_is_new(tn_uniform(TN_SHAPE(4), 2, ON(npu, TN_F32)));
}

TEST(neither_do_those_that_differ_in_a_dtype_a_stride_or_an_absent_input)
{
    open_bystander();
    const tn_tensor *line = counting(npu, TN_F32, TN_SHAPE(24));
    const tn_tensor *x = matrix(npu);
    const tn_tensor *row = tn_slice(line, 0, 0, 6, 1);
    watch("neg");
    assert_is_new(tn_neg(line));
    assert_is_new(tn_neg(counting(npu, TN_I32, TN_SHAPE(24))));
    assert_is_new(tn_neg(row));
    assert_is_new(tn_neg(tn_flip(row, TN_ALL_AXES)));
    assert_is_new(tn_neg(tn_slice(line, 0, 0, 12, 2)));
    watch("layer_norm");
    assert_is_new(tn_layer_norm(x, row, TN_NO_TENSOR, 1));
    assert_is_new(tn_layer_norm(x, TN_NO_TENSOR, row, 1));
}

TEST(what_is_not_claimed_is_composed_and_what_is_declined_falls_back)
{
    counted->refuses = "relu";
    tn_tensor *x = vector_of(npu, TN_F32, VALUES(-1, 2));
    assert_values(tn_relu(x), 0, 2);
    assert_int_equal(tn_device_route_count(npu, TN_OP_RELU, TN_ROUTE_COMPOSED), 1);
    assert_int_equal(counted->launches, 1);

    counted->fault = NPU_DECLINES;
    assert_values(tn_abs(x), 1, 2);
    assert_int_equal(tn_device_route_count(npu, TN_OP_ABS, TN_ROUTE_FALLBACK), 1);
    assert_int_equal(counted->launches, 1);
}

TEST(a_failure_names_the_op_and_the_device_and_is_not_remembered)
{
    tn_tensor *x = vector_of(npu, TN_F32, VALUES(-1, 2));
    counted->fault = NPU_FAILS_TO_COMPILE;
    assert_refused(tn_abs(x), TN_ERR_PLUGIN, "abs: npu:0: the compiler has crashed");
    counted->fault = NPU_DECLINES_TO_RUN;
    assert_refused(tn_abs(x), TN_ERR_PLUGIN, "declined to run a group");
    counted->fault = NPU_NO_FAULT;
    assert_values(tn_abs(x), 1, 2);
    counted->claims = "1";
    assert_refused(tn_neg(x), TN_ERR_PLUGIN, "claimed node 1, and the graph has 1 nodes");
    counted->claims = NULL;
    assert_refused(tn_take(x, vector_of(npu, TN_I64, VALUES(2)), 0), TN_ERR_INDEX, "index 2");
}

TEST(a_write_through_a_view_keeps_the_other_elements)
{
    tn_tensor *x = counting(npu, TN_F32, TN_SHAPE(6));
    assert_ok(tn_assign(tn_slice(x, 0, 5, 0, -2), vector_of(npu, TN_F32, VALUES(7, 8, 9))));
    assert_values(x, 0, 9, 2, 8, 4, 7);
    assert_int_equal(counted->launches, 1);

    /* These two share no element, but as values of a group they would overlap. */
    assert_ok(tn_assign(tn_slice(x, 0, 0, 6, 2), tn_slice(x, 0, 1, 6, 2)));
    assert_values(x, 9, 9, 8, 8, 7, 7);
}

TEST(it_keeps_the_calls_that_it_ran_last)
{
    tn_tensor *x = vector_of(npu, TN_I32, VALUES(1));
    for (int i = 0; i < 2 * KEPT_GROUPS; i++) {
        assert_values(tn_add_scalar(x, TN_INT(i)), i + 1);
        assert_values(tn_neg(x), -1);
    }
    assert_int_equal(counted->programs, KEPT_GROUPS);
    assert_int_equal(counted->compiles, 2 * KEPT_GROUPS + 1);
    assert_values(tn_add_scalar(x, TN_INT(0)), 1);
    assert_int_equal(counted->compiles, 2 * KEPT_GROUPS + 2);
}

/* Gives NULL if every sum is right. */
static void *add_many(void *one)
{
    for (int i = 0; i < 3 * KEPT_GROUPS; i++) {
        tn_scalar got = TN_INT(-1);
        int added = i * 7 % (KEPT_GROUPS + 100);
        tn_tensor *sum = tn_add_scalar(one, TN_INT(added));
        bool right = tn_to_scalar(sum, &got) == TN_OK && got.integer == added + 1;
        tn_release(sum);
        if (!right) {
            return one;
        }
    }
    return NULL;
}

TEST(threads_compile_run_and_evict_at_once)
{
    tn_tensor *one = vector_of(npu, TN_I32, VALUES(1));
    pthread_t threads[4];
    counted->launch_us = 1;
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        require(pthread_create(&threads[i], NULL, add_many, one) == 0);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *wrong = NULL;
        require(pthread_join(threads[i], &wrong) == 0 && !wrong);
    }
    assert_int_equal(counted->programs, KEPT_GROUPS);
}

#define FIELD(name) offsetof(tn_graph_backend, name)

TEST(a_table_that_is_half_filled_is_refused)
{
    static const size_t fields[] = {FIELD(dtypes), FIELD(compile), FIELD(run), FIELD(release),
                                    FIELD(driver), FIELD(save),    FIELD(load)};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        memset((char *)npu_load("", "") + fields[i], 0, sizeof(tn_kernel_fn));
        assert_refused(tn_runtime_device(runtime, "npu"), TN_ERR_PLUGIN, "expected all or none");
    }
    npu_load("", "")->size = 0;
    assert_refused(tn_runtime_device(runtime, "npu"), TN_ERR_PLUGIN, "is its size set?");
    npu_load("", "")->abi_minor = TN_ABI_VERSION;
    assert_refused(tn_runtime_device(runtime, "npu"), TN_ERR_PLUGIN, "and not TN_ABI_VERSION");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NPU_TEST(a_call_is_compiled_once_whatever_its_buffers_and_offsets),
        NPU_TEST(routes_follow_from_what_it_takes),
        NPU_TEST(calls_that_differ_in_one_attribute_share_nothing),
        NPU_TEST(neither_do_those_that_differ_in_a_dtype_a_stride_or_an_absent_input),
        NPU_TEST(what_is_not_claimed_is_composed_and_what_is_declined_falls_back),
        NPU_TEST(a_failure_names_the_op_and_the_device_and_is_not_remembered),
        NPU_TEST(a_write_through_a_view_keeps_the_other_elements),
        NPU_TEST(it_keeps_the_calls_that_it_ran_last),
        NPU_TEST(threads_compile_run_and_evict_at_once),
        NPU_TEST(a_table_that_is_half_filled_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
