/* Calls keep their meaning although they are posted to another process. */
#include "isolate/fixture.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/dlpack.h>
#include <unistd.h>

#define ON(where, type) TN_OPTIONS(.device = (where), .dtype = (type))

static tn_tensor *exp_neg(const tn_tensor *x)
{
    return tn_exp(tn_neg(x));
}

/* Nothing here could end if it waited for the stopped helper. */
TEST(a_repeated_op_and_a_repeated_program_wait_for_nothing)
{
    start("isolate_timeout = 5", " ");
    tn_tensor *x = four_on(device);
    tn_program *program = program_of(device, exp_neg);
    tn_release(run_on(program, x));
    tn_release(tn_neg(x));
    kill(helper_of(device), SIGSTOP);
    for (int i = 0; i < 1000; i++) {
        tn_release(tn_neg(x));
        tn_release(run_on(program, x));
    }
    tn_tensor *last = run_on(program, x);
    kill(helper_of(device), SIGCONT);
    require(first_of(last) == expf(-1));
    tn_program_release(program);
}

TEST(posted_work_is_done_while_the_caller_is_elsewhere)
{
    start("", "fault = exit\nat = neg\nafter = 1");
    tn_tensor *x = four_on(device);
    tn_release(tn_neg(x));
    usleep(2000);
    require(tn_neg(x) && ends_within(helper_of(device), 5));
}

static tn_tensor *index_on(tn_device *where, int64_t index)
{
    return tn_from_bytes(&index, sizeof index, TN_SHAPE(1), ON(where, TN_I64));
}

TEST(a_bad_index_is_refused_by_the_same_call_and_the_same_run)
{
    start("", " ");
    tn_tensor *x = four_on(device);
    tn_graph *graph = tn_graph_new(device);
    tn_tensor *index = tn_graph_input(graph, TN_SHAPE(1), TN_I64);
    assert_ok(tn_graph_output(graph, tn_neg(tn_take(x, index, 0))));
    tn_program *program = tn_graph_compile(graph, NULL);
    tn_graph_release(graph);
    for (int i = 0; i < 3; i++) {
        require(first_of(tn_take(x, index_on(device, i), 0)) == i + 1);
        require(first_of(run_on(program, index_on(device, i))) == -i - 1);
    }
    assert_refused(tn_take(x, index_on(device, 4), 0), TN_ERR_INDEX, "out of range");
    assert_refused(run_on(program, index_on(device, 4)), TN_ERR_INDEX, "take: unruly:0: the index");
    assert_ok(tn_device_sync(device));
    tn_program_release(program);
}

TEST(the_memory_limit_covers_scratch_and_the_cache_gives_way_to_it)
{
    start("", "[device.unruly]\nmemory_limit = 3MiB");
    tn_tensor *x = tn_zeros(TN_SHAPE(1 << 18), ON(device, TN_F32));
    tn_release(tn_empty(TN_SHAPE(1 << 17), ON(device, TN_F32)));
    tn_tensor *y = tn_exp(x);
    require(y);
    assert_refused(tn_exp(x), TN_ERR_OUT_OF_MEMORY, "memory_limit");
    assert_refused(tn_empty(TN_SHAPE(1 << 19), ON(device, TN_F32)), TN_ERR_OUT_OF_MEMORY, "limit");
    tn_release(y);
    require(tn_exp(x));
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(device, &stats));
    assert_int_equal(stats.in_use, 2 << 20);
    assert_int_equal(stats.cached, 1 << 20);
    assert_int_equal(stats.peak, 3 << 20);
}

TEST(a_posted_call_that_fails_is_reported_once_and_is_awaited_from_then_on)
{
    start("", "fault = refuse\nat = neg\nafter = 1");
    tn_tensor *x = four_on(device);
    tn_release(tn_neg(x));
    require(isnan(first_of(tn_neg(x))));
    assert_error(TN_ERR_OUT_OF_MEMORY, "earlier work failed: neg: unruly:0: it was told to");
    assert_ok(tn_device_sync(device));
    assert_refused(tn_neg(x), TN_ERR_OUT_OF_MEMORY, "it was told to");
}

TEST(a_kernel_that_declines_obeys_fallback_even_if_its_call_was_posted)
{
    for (int after = 0; after < 2; after++) {
        start("fallback = warn", "fault = decline\nat = neg\nafter = %d", after);
        tn_tensor *x = four_on(device);
        for (int i = 0; i < 3; i++) {
            require(first_of(tn_neg(x)) == -1);
        }
        assert_int_equal(tn_device_route_count(device, TN_OP_NEG, TN_ROUTE_FALLBACK), 3 - after);
        assert_contains(logged(), "no kernel for neg on f32, so it falls back to cpu:0");

        start("fallback = error", "fault = decline\nat = neg\nafter = %d", after);
        x = four_on(device);
        tn_release(tn_neg(x));
        require(isnan(first_of(tn_neg(x))));
        assert_error(TN_ERR_UNSUPPORTED_OP, "fallback = error");
    }
}

static tn_tensor *scaled(const tn_tensor *x)
{
    tn_invocation call = {.size = sizeof call,
                          .name = "unruly.scale",
                          .inputs = &x,
                          .input_count = 1,
                          .attributes = (const char *[]){"by=3"},
                          .attribute_count = 1};
    tn_tensor *y = NULL;
    return tn_invoke(&call, &y, 1) == TN_OK ? y : NULL;
}

static tn_tensor *scaled_with_fallback(const tn_tensor *x)
{
    return tn_neg(tn_abs(scaled(tn_neg(x))));
}

TEST(a_custom_op_has_its_shape_rule_and_its_attributes)
{
    start("fallback = allow", " ");
    tn_tensor *y = scaled(four_on(device));
    require(first_of(y) == 3 && tn_tensor_bytes(y) == 2 * sizeof(float));
    assert_refused(scaled(tn_reshape(y, TN_SHAPE(1, 2))), TN_ERR_SHAPE, "expected a vector");
    tn_program *program = program_of(device, scaled_with_fallback);
    for (int i = 1; i < 4; i++) {
        require(first_of(run_on(program, tn_mul_scalar(four_on(device), TN_FLOAT(i)))) == -3 * i);
    }
    tn_program_release(program);
}

TEST(what_needs_addresses_is_refused_by_name)
{
    start("", " ");
    tn_backend *backend = tn_device_backend(device);
    tn_tensor *x = four_on(device);
    tn_device_info info = {.size = sizeof info};
    require(tn_device_describe(device, &info) == TN_OK && !info.host_memory && !info.dlpack_type);
    tn_primitive *primitive =
        tn_into_primitive(tn_clone(x), backend, tn_into_bridge(tn_clone(x)).kind);
    assert_fails(
        tn_primitive_describe(primitive, &(tn_primitive_info){.size = sizeof(tn_primitive_info)}),
        TN_ERR_UNSUPPORTED_OP, "isolated in a process of its own, so it has no native");
    tn_buffer_desc desc = {
        .size = sizeof desc, .dtype = TN_U8, .buffer = &info, .bytes = 1, .shape = TN_SHAPE(1)};
    assert_refused(tn_primitive_wrap(device, &desc), TN_ERR_UNSUPPORTED_OP, "no way to wrap");
    assert_refused(tn_to_dlpack(x), TN_ERR_UNSUPPORTED_OP, "has no DLPack");
    assert_refused(tn_from_dlpack(tn_to_dlpack(four_on(tn_runtime_device(runtime, "cpu"))),
                                  TN_OPTIONS(.device = device)),
                   TN_ERR_UNSUPPORTED_OP, "has no DLPack");
    assert_refused(tn_backend_extension(backend, "a.b"), TN_ERR_UNSUPPORTED_OP, "no extensions");
    const tn_custom_op own = {.size = sizeof own, .function = (tn_kernel_fn)(void (*)(void))abort};
    assert_fails(tn_register_op(backend, &own), TN_ERR_UNSUPPORTED_OP, "a program's own kernels");
}

TEST(the_helpers_log_and_its_complaints_about_keys_arrive_once)
{
    start("log = info", "falt = crash");
    require(tn_exp(four_on(device)) && tn_device_sync(device) == TN_OK);
    assert_contains(logged(), "unruly: exp of 1");
    const char *complaint = strstr(logged(), ":6: backend unruly does not use the key 'falt'");
    require(complaint && !strstr(complaint + 30, "does not use"));
    start("", "after = many");
    require(!device);
    assert_error(TN_ERR_CONFIG, ":6: after: expected");
    assert_int_equal(find_record(runtime, "unruly").key_count, 3);
}

TEST(the_helper_has_the_config_as_it_was_when_the_runtime_opened)
{
    const char *path = sandbox_printf("then.ini", "[tenon]\nisolate = unruly\n[backend.unruly]\n"
                                                  "library = x.so\nfault = exit\nat = neg\n");
    tn_config_entry library = {.size = sizeof library,
                               .section = "backend.unruly",
                               .key = "library",
                               .value = "./libtenon-unruly.so"};
    require(chdir(BUILD_DIR "/tests") == 0);
    tn_runtime *opened = tn_runtime_open_with(path, &(const tn_config_entry *){&library}, 1);
    require(opened && chdir("/") == 0 && unlink(path) == 0);
    setenv("TENON_LOG", "nonsense", 1);
    tn_tensor *x = four_on(tn_runtime_device(opened, "unruly"));
    unsetenv("TENON_LOG");
    assert_refused(tn_neg(x), TN_ERR_DEVICE_LOST, "exited with code 7");
    tn_release(x);
    tn_runtime_release(opened);
}

TEST(bad_values_of_the_keys_are_refused)
{
    const char *const lines[][2] = {{"isolate = cpu:0", "whole backends"},
                                    {"isolate = cpu, none", "either none or"},
                                    {"isolate = cup", "did you mean 'cpu'"},
                                    {"isolate_timeout = 0", "expected none or seconds"},
                                    {"isolate_timeout = 2e9", "from 0.001 to 1e9"},
                                    {"isolate_timeout = nan", "expected none or seconds"},
                                    {"isolate_timeout = soon", "got 'soon'"}};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_refused(sandbox_runtime("[tenon]\n%s\n", lines[i][0]), TN_ERR_CONFIG, lines[i][1]);
    }
}

static void *negate_often(void *x)
{
    tn_scope *scope = tn_scope_begin();
    bool is_right = true;
    for (int i = 0; i < 300; i++) {
        is_right &= first_of(tn_neg(tn_neg(tn_neg(x)))) == -1;
    }
    return tn_scope_end(scope) == TN_OK && is_right ? x : NULL;
}

TEST(threads_share_a_helper)
{
    start("", " ");
    tn_tensor *x = four_on(device);
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        require(pthread_create(&threads[i], NULL, negate_often, x) == 0);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *result = NULL;
        require(pthread_join(threads[i], &result) == 0 && result == x);
    }
}

TEST(a_program_may_be_longer_than_the_ring)
{
    start("", " ");
    tn_graph *graph = tn_graph_new(device);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(4), TN_F32);
    for (int i = 0; i < 20001; i++) {
        x = tn_neg(x);
    }
    assert_ok(tn_graph_output(graph, x));
    tn_compile_options as_it_is = {sizeof as_it_is, TN_COMPILE_NO_REWRITES};
    tn_program *program = tn_graph_compile(graph, &as_it_is);
    tn_graph_release(graph);
    require(first_of(run_on(program, four_on(device))) == -1);
    tn_program_release(program);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(a_repeated_op_and_a_repeated_program_wait_for_nothing),
        ISOLATED_TEST(posted_work_is_done_while_the_caller_is_elsewhere),
        ISOLATED_TEST(a_bad_index_is_refused_by_the_same_call_and_the_same_run),
        ISOLATED_TEST(the_memory_limit_covers_scratch_and_the_cache_gives_way_to_it),
        ISOLATED_TEST(a_posted_call_that_fails_is_reported_once_and_is_awaited_from_then_on),
        ISOLATED_TEST(a_kernel_that_declines_obeys_fallback_even_if_its_call_was_posted),
        ISOLATED_TEST(a_custom_op_has_its_shape_rule_and_its_attributes),
        ISOLATED_TEST(what_needs_addresses_is_refused_by_name),
        ISOLATED_TEST(the_helpers_log_and_its_complaints_about_keys_arrive_once),
        ISOLATED_TEST(the_helper_has_the_config_as_it_was_when_the_runtime_opened),
        ISOLATED_TEST(bad_values_of_the_keys_are_refused),
        ISOLATED_TEST(threads_share_a_helper),
        ISOLATED_TEST(a_program_may_be_longer_than_the_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
