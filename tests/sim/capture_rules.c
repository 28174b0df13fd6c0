/* The stand-in enforces the vendors' rules of capture. Each test has a stream that it captures on,
 * and one on which graphs run. */
#include <pthread.h>
#include <signal.h>

#include "machine/machine.h"
#include "machine/threads.h"
#include "outcome.h"

typedef struct add_args {
    int32_t *total;
    int64_t amount;
} add_args;

static void add(const void *given)
{
    const add_args *args = given;
    *args->total += (int32_t)args->amount;
}

__attribute__((visibility("default"))) const sim_kernel sim_kernel_add = {add, sizeof(add_args), 1};

static const char image[] = "add";
static const sim_code code = {image, sizeof image, "", ""};
static sim_context *context;

static struct {
    void *captured, *other, *module, *function, *event, *spare;
    float *matrix;
    int32_t *total; /* pinned */
    sim_blas *blas;
} the;

static sim_context *current(void)
{
    return context;
}

static int set_up(void **state)
{
    (void)state;
    context = sim_primary(SIM_CUDA, 0);
    context->references = 1;
    sim_current[SIM_CUDA] = current;
    if (sim_stream_create(context, &the.captured) || sim_stream_create(context, &the.other) ||
        sim_module_load(context, code, &the.module) ||
        sim_module_find(the.module, "add", &the.function) ||
        sim_event_create(context, &the.event) || sim_allocate(context, 256, false, &the.spare) ||
        sim_allocate(context, 256, false, (void **)&the.matrix) ||
        sim_allocate(context, 4, true, (void **)&the.total) ||
        sim_blas_create(SIM_CUDA, &the.blas)) {
        return -1;
    }
    *the.total = 0;
    the.blas->stream = the.captured;
    the.blas->reproducible = true;
    return 0;
}

static int launch(void *stream, const add_args *args)
{
    const unsigned one[] = {1, 1, 1};
    return sim_launch(context, the.function, one, one, stream, args, 0);
}

static int multiply(void)
{
    const float one = 1;
    const sim_matrix x = {the.matrix, 1, 0, false};
    return sim_blas_gemm(the.blas, (sim_gemm){SIM_F32, 1, 1, 1, 1, 0, 0, x, x, x}, &one, &one);
}

static void *end_and_instantiate(void)
{
    void *graph = NULL, *executable = NULL;
    assert_int_equal(sim_capture_end(the.captured, SIM_OK, &graph), SIM_OK);
    assert_int_equal(sim_graph_instantiate(graph, &executable), SIM_OK);
    sim_graph_destroy(graph, SIM_GRAPH);
    return executable;
}

TEST(captured_work_runs_only_in_a_launch_and_with_the_arguments_that_it_had)
{
    const int64_t kernels = sim_kernel_launches(), graphs = sim_graph_launches();
    add_args args = {the.total, 3};
    assert_int_equal(sim_capture_begin(the.captured, SIM_THREAD_LOCAL), SIM_OK);
    assert_int_equal(launch(the.captured, &args), SIM_OK);
    args.amount = 100;
    assert_int_equal(launch(the.other, &args), SIM_OK);
    void *executable = end_and_instantiate();
    assert_int_equal(sim_context_sync(context), SIM_OK);
    assert_int_equal(*the.total, 100);

    assert_int_equal(sim_graph_launch(context, executable, the.other), SIM_OK);
    assert_int_equal(sim_graph_launch(context, executable, the.other), SIM_OK);
    assert_int_equal(*the.total, 100);
    assert_int_equal(sim_stream_sync(the.other), SIM_OK);
    assert_int_equal(*the.total, 106);
    assert_int_equal(sim_kernel_launches() - kernels, 1);
    assert_int_equal(sim_graph_launches() - graphs, 2);
}

typedef enum action {
    /* The vendors call these potentially unsafe, and the mode decides. */
    ALLOCATE,
    ALLOCATE_PINNED,
    FREE,
    LOAD,
    FIND_KERNEL,
    UNLOAD,
    START_BLAS,
    STOP_BLAS,
    SYNC_OTHER_STREAM,
    QUERY_OTHER_STREAM,
    SYNC_EVENT,
    /* No mode allows these. */
    SYNC_STREAM,
    QUERY_STREAM,
    SYNC_CONTEXT,
    SYNC_CAPTURED_EVENT,
    WAIT_FOR_OUTSIDE_EVENT,
    USE_LEGACY_STREAM,
    COPY_SYNCHRONOUSLY,
    COPY_PAGEABLE,
    MULTIPLY_WITHOUT_WORKSPACE,
    ACTION_COUNT
} action;

static int take(action what)
{
    static int32_t pageable;
    void *made = NULL;
    switch (what) {
    case ALLOCATE:
    case ALLOCATE_PINNED:
        return sim_allocate(context, 4, what == ALLOCATE_PINNED, &made);
    case FREE:
        return sim_free(context, the.spare, false);
    case LOAD:
        return sim_module_load(context, code, &made);
    case FIND_KERNEL:
        return sim_module_find(the.module, "add", &made);
    case UNLOAD:
        return sim_module_unload(the.module);
    case START_BLAS:
        return sim_blas_create(SIM_CUDA, &made);
    case STOP_BLAS:
        return sim_blas_destroy(the.blas);
    case SYNC_OTHER_STREAM:
    case SYNC_STREAM:
        return sim_stream_sync(what == SYNC_STREAM ? the.captured : the.other);
    case QUERY_OTHER_STREAM:
    case QUERY_STREAM:
        return sim_stream_query(what == QUERY_STREAM ? the.captured : the.other);
    case SYNC_EVENT:
    case SYNC_CAPTURED_EVENT:
        sim_event_record(the.event, what == SYNC_EVENT ? the.other : the.captured);
        return sim_event_sync(the.event);
    case SYNC_CONTEXT:
        return sim_context_sync(context);
    case WAIT_FOR_OUTSIDE_EVENT:
        sim_event_record(the.event, the.other);
        return sim_event_wait(the.captured, the.event);
    case USE_LEGACY_STREAM:
        return launch(NULL, &(add_args){the.total, 1});
    case COPY_SYNCHRONOUSLY:
        return sim_download_now(context, &pageable, the.spare, sizeof pageable);
    case COPY_PAGEABLE:
        return sim_copy(context, (sim_side){context, the.spare, false},
                        (sim_side){context, &pageable, true}, sizeof pageable, the.captured);
    default:
        return multiply();
    }
}

typedef struct attempt {
    action what;
    sim_capture_mode thread_mode;
    int result;
} attempt;

static void *make_attempt(void *given)
{
    attempt *self = given;
    const sim_capture_mode before = sim_exchange_capture_mode(SIM_CUDA, self->thread_mode);
    self->result = take(self->what);
    sim_exchange_capture_mode(SIM_CUDA, before);
    return NULL;
}

static void on_another_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, function, argument) == 0);
    require(pthread_join(thread, NULL) == 0);
}

/* A call that is refused also ends the hopes of the capture, but not of the stream. */
static bool is_refused(action what, sim_capture_mode capture, sim_capture_mode thread,
                       bool elsewhere)
{
    attempt made = {what, thread, SIM_OK};
    void *graph = NULL;
    require(set_up(NULL) == 0);
    assert_int_equal(sim_capture_begin(the.captured, capture), SIM_OK);
    if (elsewhere) {
        on_another_thread(make_attempt, &made);
    } else {
        make_attempt(&made);
    }
    const bool refused = made.result != SIM_OK;
    if (refused) {
        assert_int_equal(launch(the.captured, &(add_args){the.total, 1}), SIM_CAPTURE_INVALIDATED);
    }
    assert_int_equal(sim_capture_end(the.captured, SIM_OK, &graph),
                     refused ? SIM_CAPTURE_INVALIDATED : SIM_OK);
    assert_int_equal(graph == NULL, refused);
    assert_int_equal(sim_stream_sync(the.captured), SIM_OK);
    return refused;
}

TEST(what_a_capture_forbids_goes_by_its_mode_and_the_thread)
{
    static const struct {
        sim_capture_mode capture, thread;
        bool elsewhere, forbids_unsafe_calls;
    } rules[] = {
        {SIM_GLOBAL, SIM_GLOBAL, false, true},       {SIM_GLOBAL, SIM_GLOBAL, true, true},
        {SIM_GLOBAL, SIM_THREAD_LOCAL, false, true}, {SIM_GLOBAL, SIM_THREAD_LOCAL, true, false},
        {SIM_GLOBAL, SIM_RELAXED, false, false},     {SIM_THREAD_LOCAL, SIM_GLOBAL, false, true},
        {SIM_THREAD_LOCAL, SIM_GLOBAL, true, false}, {SIM_RELAXED, SIM_GLOBAL, false, false},
        {SIM_RELAXED, SIM_GLOBAL, true, false},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        for (action what = 0; what < ACTION_COUNT; what++) {
            const bool refused =
                is_refused(what, rules[i].capture, rules[i].thread, rules[i].elsewhere);
            if (refused != (what >= SYNC_STREAM || rules[i].forbids_unsafe_calls)) {
                fail_test(__FILE__, __LINE__, "rule %zu, action %d: refused is %d", i, what,
                          refused);
            }
        }
    }
}

static void *end_capture(void *result)
{
    void *graph = NULL;
    *(int *)result = sim_capture_end(the.captured, SIM_OK, &graph);
    return NULL;
}

TEST(a_capture_begins_once_and_ends_on_its_own_thread_unless_it_is_relaxed)
{
    int result = 0;
    assert_int_equal(sim_capture_begin(NULL, SIM_GLOBAL), SIM_CAPTURE_UNSUPPORTED);
    end_capture(&result);
    assert_int_equal(result, SIM_ILLEGAL_STATE);

    assert_int_equal(sim_capture_begin(the.captured, SIM_THREAD_LOCAL), SIM_OK);
    assert_int_equal(sim_capture_begin(the.captured, SIM_THREAD_LOCAL), SIM_ILLEGAL_STATE);
    on_another_thread(end_capture, &result);
    assert_int_equal(result, SIM_CAPTURE_WRONG_THREAD);
    end_capture(&result);
    assert_int_equal(result, SIM_CAPTURE_INVALIDATED);

    assert_int_equal(sim_capture_begin(the.captured, SIM_RELAXED), SIM_OK);
    on_another_thread(end_capture, &result);
    assert_int_equal(result, SIM_OK);
}

typedef enum loss {
    NOTHING,
    ARGUMENT,
    COPIED_BUFFER,
    MATRIX,
    WORKSPACE,
    MODULE,
    HANDLE,
    LOSS_COUNT
} loss;

/* What is freed is allocated again, so that its address alone would not tell. */
static int launch_after_losing(int lost)
{
    void *workspace = NULL, *copy = NULL, *again = NULL;
    require(!sim_allocate(context, 256, false, &workspace) &&
            !sim_allocate(context, 256, false, &copy));
    require(!sim_blas_set_workspace(the.blas, workspace, 256) &&
            !sim_capture_begin(the.captured, SIM_THREAD_LOCAL));
    require(!launch(the.captured, &(add_args){the.spare, 1}) && !multiply());
    require(!sim_copy(context, (sim_side){context, the.total, true},
                      (sim_side){context, copy, false}, 4, the.captured));
    void *executable = end_and_instantiate();
    void *const buffers[LOSS_COUNT] = {[ARGUMENT] = the.spare,
                                       [COPIED_BUFFER] = copy,
                                       [MATRIX] = the.matrix,
                                       [WORKSPACE] = workspace};
    if (buffers[lost]) {
        require(!sim_free(context, buffers[lost], false) &&
                !sim_allocate(context, 256, false, &again));
    } else if (lost == MODULE) {
        require(!sim_module_unload(the.module));
    } else if (lost == HANDLE) {
        require(!sim_blas_destroy(the.blas) && !sim_blas_create(SIM_CUDA, &again));
    }
    return sim_graph_launch(context, executable, the.other) || sim_stream_sync(the.other);
}

TEST(launching_a_graph_that_uses_what_was_freed_is_a_fault)
{
    assert_outcome(launch_after_losing, NOTHING, 0, "");
    for (int lost = ARGUMENT; lost < LOSS_COUNT; lost++) {
        assert_outcome(launch_after_losing, lost, -SIGABRT,
                       lost < MODULE ? "a buffer that it uses" : "a BLAS handle that it uses");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(
            captured_work_runs_only_in_a_launch_and_with_the_arguments_that_it_had, set_up),
        cmocka_unit_test(what_a_capture_forbids_goes_by_its_mode_and_the_thread),
        cmocka_unit_test_setup(
            a_capture_begins_once_and_ends_on_its_own_thread_unless_it_is_relaxed, set_up),
        cmocka_unit_test_setup(launching_a_graph_that_uses_what_was_freed_is_a_fault, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
