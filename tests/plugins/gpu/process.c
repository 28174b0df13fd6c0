/* A driver belongs to the whole process. These run in order: the first three need it untouched. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugins/gpu/common.h"

static tn_tensor *survivor;

TEST(a_program_that_chooses_the_cpu_never_starts_the_driver)
{
    tn_runtime *runtime = sandbox_runtime("[tenon]\ndevice = cpu, " BACKEND);
    require(adds_correctly(must_find(runtime, NULL)));
    tn_runtime_release(runtime);
    assert_int_equal(sim_calls(NULL), 0);
}

static void *start_the_driver(void *runtime)
{
    return tn_runtime_device(runtime, BACKEND);
}

static int status_of(pid_t child)
{
    int status = -1;
    return waitpid(child, &status, 0) == child ? status : -1;
}

/* Returns the status of a child that is forked while another thread starts the driver. */
static int fork_during_the_start(void)
{
    tn_runtime *busy = open_gpu_runtime(""), *idle = open_gpu_runtime("");
    pthread_t thread;
    sim_start_slowly(300);
    require(pthread_create(&thread, NULL, start_the_driver, busy) == 0);
    while (sim_calls(NULL) == 0) {
        usleep(1000);
    }
    const pid_t child = fork();
    if (child == 0) {
        alarm(20);
        _exit(!start_the_driver(idle) && strstr(tn_last_error(), "fork") ? 0 : 1);
    }
    return status_of(child);
}

TEST(a_child_forked_while_the_driver_starts_gets_an_error_and_does_not_hang)
{
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(fork_during_the_start() != 0);
    }
    assert_int_equal(status_of(child), 0);
}

TEST(listing_devices_creates_no_context)
{
    tn_runtime *runtime = open_gpu_runtime("");
    tn_backend *backend = tn_runtime_backend(runtime, BACKEND);
    assert_int_equal(tn_backend_device_count(backend), 2);
    for (int32_t index = 0; index < 2; index++) {
        tn_device *device = tn_backend_device(backend, index);
        tn_device_info info = {.size = sizeof info};
        assert_ok(tn_device_describe(device, &info));
        assert_contains(info.model, "Stand-in");
        assert_int_equal(info.memory_bytes, (uint64_t)16 << 30);
        assert_int_equal(info.dlpack_type, DRIVER(2, 10));
        assert_int_equal(info.dlpack_id, index);
        assert_int_equal(tn_device_dtype_usage(device, TN_BF16),
                         TN_USAGE_STORAGE | TN_USAGE_ARITHMETIC | TN_USAGE_ACCELERATED);
        assert_int_equal(tn_device_dtype_usage(device, TN_I8),
                         TN_USAGE_STORAGE | TN_USAGE_ARITHMETIC);
        assert_int_equal(tn_device_dtype_usage(device, TN_F4E2M1), TN_USAGE_STORAGE);
        assert_ok(tn_device_sync(device));
    }
    assert_int_equal(sim_live_contexts(), 0);
    require(adds_correctly(tn_backend_device(backend, 1)));
    assert_int_equal(sim_live_contexts(), 1);
    tn_runtime_release(runtime);
    assert_int_equal(sim_live_objects(), 0);
}

static void *work_on(void *device)
{
    bool right = true;
    for (int round = 0; round < 20 && right; round++) {
        tn_scope *scope = tn_scope_begin();
        const tn_options *indices = TN_OPTIONS(.device = device, .dtype = TN_I64);
        tn_tensor *x = counting(device, 50);
        tn_tensor *two = tn_full(TN_SHAPE(1, 1), TN_FLOAT(2), TN_OPTIONS(.device = device));
        right =
            holds_counting(tn_matmul(tn_reshape(x, TN_SHAPE(50, 1)), two), 2) &&
            !tn_take(x, tn_full(TN_SHAPE(3), TN_INT(50), indices), 0) &&
            tn_last_status() == TN_ERR_INDEX &&
            holds_counting(tn_take(x, tn_arange(TN_INT(0), TN_INT(50), TN_INT(1), indices), 0), 1);
        tn_scope_end(scope);
    }
    return right ? device : NULL;
}

TEST(new_threads_race_the_start_and_each_gets_its_own_results_and_errors)
{
    tn_runtime *runtime = open_gpu_runtime("");
    tn_device *devices[] = {must_find(runtime, BACKEND ":0"), must_find(runtime, BACKEND ":1")};
    pthread_t threads[8];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        require(pthread_create(&threads[i], NULL, work_on, devices[i % 2]) == 0);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *result = NULL;
        require(pthread_join(threads[i], &result) == 0);
        assert_ptr_equal(result, devices[i % 2]);
    }
    tn_runtime_release(runtime);
    assert_int_equal(sim_live_objects(), 0);
}

static bool failed_naming_fork(const void *result)
{
    const bool named = !result && strstr(tn_last_error(), "fork") != NULL;
    tn_clear_error();
    return named;
}

static bool refuses_everything(tn_runtime *runtime, tn_tensor *x)
{
    const bool refused = failed_naming_fork(tn_add(x, x)) && !holds_counting(x, 1) &&
                         failed_naming_fork(NULL) &&
                         failed_naming_fork(tn_runtime_device(runtime, BACKEND ":1")) &&
                         failed_naming_fork(tn_runtime_device(open_gpu_runtime(""), BACKEND));
    const bool has_cpu = adds_correctly(must_find(runtime, "cpu"));
    tn_release(x);
    tn_runtime_release(runtime);
    return refused && has_cpu;
}

TEST(a_child_after_fork_gets_an_error_that_names_fork)
{
    tn_runtime *runtime = open_gpu_runtime("");
    tn_tensor *x = counting(must_find(runtime, BACKEND), 10);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(refuses_everything(runtime, x) ? 0 : 1);
    }
    assert_int_equal(status_of(child), 0);
    require(holds_counting(x, 1));
    tn_release(x);
    tn_runtime_release(runtime);
}

/* It runs after the driver's own handler, and the driver must then be left alone. */
static void release_the_survivor(void)
{
    const int64_t calls = sim_calls(NULL);
    tn_clear_error();
    tn_release(survivor);
    if (sim_calls(NULL) != calls || tn_last_status() != TN_OK) {
        _exit(1);
    }
}

TEST(the_last_tensor_may_outlive_the_driver)
{
    tn_runtime *runtime = open_gpu_runtime("");
    tn_tensor *x = counting(must_find(runtime, BACKEND), 10);
    survivor = tn_matmul(x, x);
    require(survivor);
    tn_release(x);
    tn_runtime_release(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_that_chooses_the_cpu_never_starts_the_driver),
        cmocka_unit_test(a_child_forked_while_the_driver_starts_gets_an_error_and_does_not_hang),
        cmocka_unit_test(listing_devices_creates_no_context),
        cmocka_unit_test(new_threads_race_the_start_and_each_gets_its_own_results_and_errors),
        cmocka_unit_test(a_child_after_fork_gets_an_error_that_names_fork),
        cmocka_unit_test(the_last_tensor_may_outlive_the_driver),
    };
    return atexit(release_the_survivor) != 0 || cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
