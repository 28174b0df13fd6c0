/* Programs that are replayed as device graphs. A workspace's first run calls the kernels one by
 * one, and its second captures them. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "plugins/gpu/common.h"

#define BEGIN_CAPTURE DRIVER("cuStreamBeginCapture", "hipStreamBeginCapture")
#define INSTANTIATE DRIVER("cuGraphInstantiateWithFlags", "hipGraphInstantiateWithFlags")

enum { WIDTH = 24, ROWS = 3 };

static const tn_compile_options same_bits = {sizeof same_bits, TN_COMPILE_NO_REWRITES};

/* A model, as eager code and as a program, each with state of its own. */
typedef struct model {
    tn_runtime *runtime;
    tn_scope *scope;
    tn_device *device;
    tn_tensor *table, *totals[2]; /* eager, and the program's; NULL for a model without state */
    tn_program *program;
} model;

static tn_tensor *normal(tn_device *device, tn_shape shape, uint64_t seed)
{
    return tn_normal(shape, seed, TN_OPTIONS(.device = device, .dtype = TN_F32));
}

static tn_tensor *indices(tn_device *device, int64_t first)
{
    return tn_arange(TN_INT(first), TN_INT(first + ROWS), TN_INT(1),
                     TN_OPTIONS(.device = device, .dtype = TN_I64));
}

/* It has a checked index, a product, fused chains, a kernel with scratch, and perhaps state. */
static tn_tensor *forward(const tn_tensor *table, const tn_tensor *rows, tn_tensor *total)
{
    tn_tensor *h = tn_linear(tn_take(table, rows, 0), table, TN_NO_TENSOR);
    h = tn_add(tn_tanh(tn_mul_scalar(h, TN_FLOAT(0.1))), tn_var(h, TN_AXES(1), true, 0));
    if (total && tn_assign(total, tn_add(total, h)) != TN_OK) {
        return NULL;
    }
    return tn_softmax(total ? total : h, 1);
}

static model open_model(const char *keys, bool has_state)
{
    model self = {.runtime = open_gpu_runtime(keys), .scope = tn_scope_begin()};
    self.device = must_find(self.runtime, BACKEND);
    self.table = normal(self.device, TN_SHAPE(WIDTH, WIDTH), 1);
    for (int i = 0; i < 2 && has_state; i++) {
        self.totals[i] = normal(self.device, TN_SHAPE(ROWS, WIDTH), 2);
    }
    tn_graph *graph = tn_graph_new(self.device);
    assert_ok(
        tn_graph_output(graph, forward(self.table, tn_graph_input(graph, TN_SHAPE(ROWS), TN_I64),
                                       has_state ? tn_graph_state(graph, self.totals[1]) : NULL)));
    self.program = tn_graph_compile(graph, &same_bits);
    require(self.program);
    tn_graph_release(graph);
    return self;
}

static void close_model(model *self)
{
    tn_program_release(self->program);
    assert_ok(tn_scope_end(self->scope));
    tn_runtime_release(self->runtime);
    assert_int_equal(sim_live_objects(), 0);
}

static bool have_same_bits(const tn_tensor *a, const tn_tensor *b)
{
    const size_t bytes = tn_tensor_bytes(a);
    char *both = a && b && tn_tensor_bytes(b) == bytes ? malloc(2 * bytes) : NULL;
    const bool same = both && tn_to_bytes(a, both, bytes) == TN_OK &&
                      tn_to_bytes(b, both + bytes, bytes) == TN_OK &&
                      memcmp(both, both + bytes, bytes) == 0;
    free(both);
    return same;
}

/* NULL after a failure. */
static tn_tensor *run(tn_program *program, const tn_tensor *input)
{
    tn_tensor *result = NULL;
    return tn_program_run(program, &input, 1, &result, 1) == TN_OK ? result : NULL;
}

static bool matches_eager(const model *self, int64_t first)
{
    tn_scope *scope = tn_scope_begin();
    const tn_tensor *rows = indices(self->device, first), *got = run(self->program, rows);
    const bool same = have_same_bits(got, forward(self->table, rows, self->totals[0]));
    return tn_scope_end(scope) == TN_OK && same;
}

static uint64_t device_graph_runs(const tn_program *program)
{
    tn_program_info info = {.size = sizeof info};
    assert_ok(tn_program_describe(program, &info));
    return info.device_graph_runs;
}

TEST(a_warm_run_is_one_launch_and_follows_changed_inputs_and_state)
{
    static const char *const keys[] = {"", "blas = off", "fusion = false", "index_errors = sync"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        model self = open_model(keys[i], true);
        for (int64_t turn = 0; turn < 5; turn++) {
            require(matches_eager(&self, turn));
            for (int side = 0; side < 2 && turn == 2; side++) {
                assert_ok(
                    tn_assign(self.totals[side], normal(self.device, TN_SHAPE(ROWS, WIDTH), 7)));
            }
        }
        assert_int_equal(device_graph_runs(self.program), 4);

        const tn_tensor *rows = indices(self.device, 0);
        const char *allocate = DRIVER("cuMemAlloc", "hipMalloc");
        const int64_t graphs = sim_graph_launches(), kernels = sim_kernel_launches();
        const int64_t allocations = sim_calls(allocate);
        for (int turn = 0; turn < 10; turn++) {
            tn_tensor *result = run(self.program, rows);
            require(result);
            tn_release(result);
        }
        assert_int_equal(sim_graph_launches() - graphs, 10);
        assert_int_equal(sim_kernel_launches() - kernels, 10 * 2); /* the copies in and out */
        assert_int_equal(sim_calls(allocate), allocations);
        close_model(&self);
    }
}

TEST(a_result_outlasts_later_runs_and_a_graph_outlasts_a_trim)
{
    model self = open_model("", false);
    const tn_tensor *results[5];
    for (int64_t turn = 0; turn < 5; turn++) {
        results[turn] = run(self.program, indices(self.device, turn));
        assert_ok(tn_device_trim(self.device));
    }
    for (int64_t turn = 0; turn < 5; turn++) {
        require(
            have_same_bits(results[turn], forward(self.table, indices(self.device, turn), NULL)));
    }
    assert_int_equal(device_graph_runs(self.program), 4);
    close_model(&self);
}

/* The kernel declines a softmax over more than 2^20 elements, and the core then composes it. */
enum { DECLINED_OP = 10, OP_KINDS = 12 };

/* One op of each kind that launches in its own way, on a [40, 64] input. */
static tn_tensor *some_op(const tn_tensor *x, const tn_tensor *weight, int number)
{
    tn_tensor *image = tn_reshape(x, TN_SHAPE(2, 5, 16, 16)), *order = tn_argsort(x, 0, false);
    switch (number) {
    case 0:
        return tn_sort(tn_reshape(x, TN_SHAPE(2560)), 0, true);
    case 1:
        return tn_cumsum(tn_reshape(x, TN_SHAPE(2560)), 0);
    case 2:
        return tn_scatter(x, order, tn_neg(x), 0, false);
    case 3:
        return tn_cross_entropy_with(x, tn_argmax(x, 1, false), TN_INT(3));
    case 4:
        return tn_attention(image, image, image, TN_NO_TENSOR, TN_NO_SCALAR, true);
    case 5:
        return tn_conv2d(image, tn_reshape(x, TN_SHAPE(32, 5, 4, 4)), TN_NO_TENSOR, TN_LIST(1),
                         TN_LIST(1), TN_LIST(1), 1);
    case 6:
        return tn_linear(tn_slice(x, 0, 0, 2, 1), weight, TN_NO_TENSOR);
    case 7:
        return tn_linear(x, weight, TN_NO_TENSOR);
    case 8:
        return tn_matmul(tn_cast(tn_flip(image, TN_AXES(3)), TN_BF16), tn_cast(image, TN_BF16));
    case 9:
        return tn_concat((const tn_tensor *[]){tn_zeros_like(x), x,
                                               tn_transpose(tn_reshape(x, TN_SHAPE(64, 40)), 0, 1)},
                         3, 0);
    case DECLINED_OP:
        return tn_max(
            tn_softmax(tn_broadcast_to(tn_max(x, TN_ALL_AXES, false), TN_SHAPE((1 << 20) + 1)), 0),
            TN_ALL_AXES, false);
    default:
        return tn_mean(tn_layer_norm(x, TN_NO_TENSOR, TN_NO_TENSOR, 1e-5), TN_ALL_AXES, false);
    }
}

TEST(every_kind_of_kernel_is_captured_unless_it_declines)
{
    for (int number = 0; number < OP_KINDS; number++) {
        model self = {.runtime = open_gpu_runtime(""), .scope = tn_scope_begin()};
        tn_device *device = must_find(self.runtime, BACKEND);
        const tn_tensor *weight =
            tn_quantize(normal(device, TN_SHAPE(16, 64), 0), TN_SCHEME_Q8, 32);
        tn_graph *graph = tn_graph_new(device);
        const tn_tensor *x = tn_graph_input(graph, TN_SHAPE(40, 64), TN_F32);
        assert_ok(tn_graph_output(graph, some_op(tn_exp(x), weight, number)));
        self.program = tn_graph_compile(graph, &same_bits);
        tn_graph_release(graph);
        for (uint64_t turn = 0; turn < 3; turn++) {
            x = normal(device, TN_SHAPE(40, 64), turn);
            const tn_tensor *got = run(self.program, x);
            require(have_same_bits(got, some_op(tn_exp(x), weight, number)));
        }
        if (device_graph_runs(self.program) != (number == DECLINED_OP ? 0 : 2)) {
            fail_test(__FILE__, __LINE__, "the wrong number of graph runs:\n%s",
                      tn_program_to_string(self.program));
        }
        close_model(&self);
    }
}

TEST(an_index_out_of_range_is_reported_by_its_run_or_if_asked_by_the_next_wait)
{
    for (int deferred = 0; deferred < 2; deferred++) {
        model self = open_model(deferred ? "index_errors = sync" : "", false);
        require(matches_eager(&self, 0));
        const tn_tensor *bad = indices(self.device, WIDTH - ROWS + 1);
        for (int turn = 0; turn < 2; turn++) { /* the run that captures, and a later one */
            const int64_t graphs = sim_graph_launches();
            if (deferred) {
                require(run(self.program, bad));
                assert_fails(tn_device_sync(self.device), TN_ERR_INDEX, "index 24");
            } else {
                assert_refused(run(self.program, bad), TN_ERR_INDEX, "index 24");
            }
            require(matches_eager(&self, 1));
            assert_int_equal(sim_graph_launches() - graphs, 2);
        }
        close_model(&self);
    }
}

/* It is a program of two steps that check no index. */
static tn_program *compile_softmax_of(tn_device *device, const char *op)
{
    tn_graph *graph = tn_graph_new(device);
    const tn_tensor *x = tn_graph_input(graph, TN_SHAPE(WIDTH), TN_F32);
    tn_tensor *y = NULL;
    assert_ok(tn_invoke(
        &(tn_invocation){.size = sizeof(tn_invocation), .name = op, .inputs = &x, .input_count = 1},
        &y, 1));
    assert_ok(tn_graph_output(graph, tn_softmax(y, 0)));
    tn_program *program = tn_graph_compile(graph, &same_bits);
    require(program);
    tn_graph_release(graph);
    return program;
}

TEST(a_graph_that_checks_no_index_does_not_wait)
{
    model self = open_model("", false);
    require(matches_eager(&self, 0) && matches_eager(&self, 1));
    tn_program *program = compile_softmax_of(self.device, "neg");
    const tn_tensor *x = counting(self.device, WIDTH);
    const char *wait = DRIVER("cuStreamSynchronize", "hipStreamSynchronize");
    const int64_t waits = sim_calls(wait);
    require(run(program, x) && run(program, x) && run(program, x));
    assert_int_equal(sim_calls(wait), waits);
    assert_int_equal(device_graph_runs(program), 2);
    tn_program_release(program);
    close_model(&self);
}

static tn_status keep_shape(const tn_call *call, tn_output_type *const *outputs)
{
    (void)call;
    (void)outputs;
    return TN_OK;
}

static tn_status count_call(const tn_call *call)
{
    ++*(int *)call->data;
    return TN_OK;
}

/* Such a function can know only the device's own stream, so its work would not be recorded. */
TEST(an_op_that_the_program_registered_is_called_in_every_run)
{
    int calls = 0;
    model self = open_model("", false);
    const tn_custom_op op = {.size = sizeof op,
                             .name = "test.count",
                             .input_count = 1,
                             .output_count = 1,
                             .infer = keep_shape,
                             .dtypes = TN_DTYPES_FLOAT,
                             .function = count_call,
                             .data = &calls};
    assert_ok(tn_register_op(tn_runtime_backend(self.runtime, BACKEND), &op));
    tn_program *program = compile_softmax_of(self.device, op.name);
    for (int turn = 1; turn <= 4; turn++) {
        require(run(program, counting(self.device, WIDTH)));
        assert_int_equal(calls, turn);
    }
    tn_program_release(program);
    close_model(&self);
}

TEST(a_key_turns_device_graphs_off)
{
    model self = open_model("device_graphs = false", true);
    const int64_t captures = sim_calls(BEGIN_CAPTURE);
    for (int64_t turn = 0; turn < 3; turn++) {
        require(matches_eager(&self, turn));
    }
    assert_int_equal(sim_calls(BEGIN_CAPTURE), captures);
    assert_int_equal(device_graph_runs(self.program), 0);
    close_model(&self);
}

/* A run that meets the failure may fail, but none gives a wrong value. */
static void fail_each_call_in_turn(int code)
{
    int declined = 0, failed = 0;
    for (int64_t nth = 1, reached = 1; reached; nth++) {
        model self = open_model("", false);
        require(matches_eager(&self, 0));
        const tn_tensor *rows = indices(self.device, 1),
                        *expected = forward(self.table, rows, NULL);
        sim_fail(NULL, nth, code);
        const tn_tensor *got = run(self.program, rows);
        reached = !sim_failure_pending();
        sim_fail(NULL, 0, 0);
        require(!got || have_same_bits(got, expected));
        failed += !got;
        declined += got && device_graph_runs(self.program) == 0;
        require(matches_eager(&self, 2) && matches_eager(&self, 3));

        tn_program *next = compile_softmax_of(self.device, "neg");
        require(run(next, counting(self.device, WIDTH)) && run(next, counting(self.device, WIDTH)));
        assert_int_equal(device_graph_runs(next), 1);
        tn_program_release(next);
        close_model(&self);
    }
    assert_in_range(declined, 12, 100);
    assert_in_range(failed, 1, 10);
}

TEST(any_call_of_a_capture_may_fail_and_leave_the_program_and_the_device_usable)
{
    fail_each_call_in_turn(DRIVER_OUT_OF_MEMORY);
    fail_each_call_in_turn(DRIVER_UNKNOWN);
}

TEST(a_fault_during_a_capture_ends_the_device_without_a_leak)
{
    const char *const calls[] = {DRIVER("cuStreamEndCapture", "hipStreamEndCapture"),
                                 DRIVER("cuGraphLaunch", "hipGraphLaunch")};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        model self = open_model("", false);
        require(matches_eager(&self, 0));
        const tn_tensor *rows = indices(self.device, 0);
        sim_fail(calls[i], 1, DRIVER_ILLEGAL_ADDRESS);
        assert_refused(run(self.program, rows), TN_ERR_DEVICE_LOST, "(700)");
        close_model(&self);
    }
}

enum { RUNNERS = 4, RUNS = 12 };

typedef struct crowd {
    model model;
    atomic_int next, running, wrong;
} crowd;

static void *run_repeatedly(void *given)
{
    crowd *all = given;
    for (int turn = 0; turn < RUNS; turn++) {
        all->wrong += !matches_eager(&all->model, all->next++ % (WIDTH - ROWS));
    }
    all->running--;
    return NULL;
}

/* The trim makes it allocate, free and wait each time, all of which a global capture would forbid.
 */
static bool works_eagerly(tn_device *device)
{
    return adds_correctly(device) && tn_device_trim(device) == TN_OK;
}

TEST(threads_run_one_program_while_another_allocates_and_waits)
{
    for (int round = 0; round < 5; round++) {
        crowd all = {.model = open_model("", false), .running = RUNNERS};
        const int64_t captures = sim_calls(BEGIN_CAPTURE);
        const int64_t made = sim_calls(INSTANTIATE);
        pthread_t threads[RUNNERS];
        for (int i = 0; i < RUNNERS; i++) {
            require(pthread_create(&threads[i], NULL, run_repeatedly, &all) == 0);
        }
        while (all.running > 0) {
            all.wrong += !works_eagerly(all.model.device);
        }
        for (int i = 0; i < RUNNERS; i++) {
            require(pthread_join(threads[i], NULL) == 0);
        }
        assert_int_equal(all.wrong, 0);
        assert_in_range(device_graph_runs(all.model.program), RUNNERS * (RUNS - 1), RUNNERS * RUNS);
        assert_int_equal(sim_calls(BEGIN_CAPTURE) - captures, sim_calls(INSTANTIATE) - made);
        close_model(&all.model);
    }
}

static void *work_eagerly(void *given)
{
    crowd *all = given;
    tn_scope *scope = tn_scope_begin();
    all->wrong += !works_eagerly(all->model.device) ||
                  !forward(all->model.table, indices(all->model.device, 0), NULL);
    all->wrong += tn_scope_end(scope) != TN_OK;
    return NULL;
}

static void let_another_thread_work(void *given)
{
    crowd *all = given;
    pthread_t thread;
    all->next++;
    all->wrong +=
        pthread_create(&thread, NULL, work_eagerly, all) != 0 || pthread_join(thread, NULL) != 0;
}

static void wait_for_the_device(void *given)
{
    crowd *all = given;
    all->next++;
    all->wrong += tn_device_sync(all->model.device) == TN_OK;
}

/* The second is what the rules forbid, as a tool that hooks the driver might do it. */
TEST(in_the_middle_of_a_capture_another_thread_may_work_and_its_own_may_not_wait)
{
    for (int spoils = 0; spoils < 2; spoils++) {
        crowd all = {.model = open_model("", false)};
        require(matches_eager(&all.model, 0));
        sim_after(BEGIN_CAPTURE, spoils ? wait_for_the_device : let_another_thread_work, &all);
        require(matches_eager(&all.model, 1) && matches_eager(&all.model, 2));
        assert_int_equal(all.next, 1);
        assert_int_equal(all.wrong, 0);
        assert_int_equal(device_graph_runs(all.model.program), spoils ? 0 : 2);
        close_model(&all.model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_turns_device_graphs_off),
        cmocka_unit_test(a_warm_run_is_one_launch_and_follows_changed_inputs_and_state),
        cmocka_unit_test(a_result_outlasts_later_runs_and_a_graph_outlasts_a_trim),
        cmocka_unit_test(every_kind_of_kernel_is_captured_unless_it_declines),
        cmocka_unit_test(an_index_out_of_range_is_reported_by_its_run_or_if_asked_by_the_next_wait),
        cmocka_unit_test(a_graph_that_checks_no_index_does_not_wait),
        cmocka_unit_test(an_op_that_the_program_registered_is_called_in_every_run),
        cmocka_unit_test(
            any_call_of_a_capture_may_fail_and_leave_the_program_and_the_device_usable),
        cmocka_unit_test(a_fault_during_a_capture_ends_the_device_without_a_leak),
        cmocka_unit_test(threads_run_one_program_while_another_allocates_and_waits),
        cmocka_unit_test(
            in_the_middle_of_a_capture_another_thread_may_work_and_its_own_may_not_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
