/* Threads compile the same graphs at once, through one compile cache. */
#include "support/threads.h"
#include "npu/fixture.h"

enum { THREADS = 4, GRAPHS = 12, ROUNDS = 2 * GRAPHS };

static bool compile_and_run(int factor)
{
    tn_scope *scope = tn_scope_begin();
    tn_graph *graph = tn_graph_new(npu);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(1), TN_F32);
    tn_status status = tn_graph_output(graph, tn_relu(tn_mul_scalar(x, TN_INT(factor))));
    tn_program *program = status == TN_OK ? tn_graph_compile(graph, NULL) : NULL;
    tn_graph_release(graph);
    tn_scalar y = TN_NO_SCALAR;
    status = tn_to_scalar(run_on(program, INPUTS(vector_of(npu, TN_F32, VALUES(3)))), &y);
    tn_program_release(program);
    return tn_scope_end(scope) == TN_OK && status == TN_OK && y.real == 3 * factor;
}

static bool compile_all(int number, void *unused)
{
    (void)unused;
    bool right = true;
    for (int round = 0; round < ROUNDS && right; round++) {
        right = compile_and_run(2 + (round + number / 2) % GRAPHS);
    }
    return right;
}

/* At this level, a file that another thread had half written would be logged as corrupt. */
static void compile_on_threads(const char *tenon_lines)
{
    npu_open(tenon_lines, "");
    start_log();
    assert_on_threads(THREADS, compile_all, NULL);
    assert_string_equal(logged(), "");
    assert_int_equal(counted->compiles + counted->loads, THREADS * ROUNDS);
}

TEST(threads_fill_the_cache_and_a_later_runtime_compiles_nothing)
{
    compile_on_threads("log = info\ncompile_cache = roomy");
    assert_in_range(counted->compiles, GRAPHS, THREADS * GRAPHS);
    compile_on_threads("log = info\ncompile_cache = roomy");
    assert_int_equal(counted->compiles, 0);
}

TEST(threads_trim_the_cache_under_each_other)
{
    compile_on_threads("log = info\ncompile_cache = tight\ncompile_cache_limit = 4096");
    compile_on_threads("log = info\ncompile_cache = tight\ncompile_cache_limit = 4096");
    assert_true(counted->compiles > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NPU_TEST(threads_fill_the_cache_and_a_later_runtime_compiles_nothing),
        NPU_TEST(threads_trim_the_cache_under_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
