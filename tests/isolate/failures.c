/* A helper that crashes, exits, hangs, is killed or sends nonsense. */
#include "isolate/fixture.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static const struct {
    const char *fault, *words;
} endings[] = {
    {"crash", "was killed by SIGSEGV"},
    {"abort", "was killed by SIGABRT"},
    {"exit", "exited with code 7"},
    {"_exit", "exited with code 8"},
    {"kill", "was killed by SIGKILL"},
    {"babble", "sent nonsense"},
    {"scribble", "overwrote the shared memory"},
    {"wipe", "overwrote the shared memory"},
    /* These take longer. */
    {"end_thread", "exited with code 1"},
    {"fork", "was killed by SIGSEGV"},
    {"close", "closed its connection"},
};

enum { QUICK_ENDINGS = 8 };

static void expect_loss(const char *what, const char *where)
{
    assert_contains(tn_last_error(), "the helper process of backend unruly ");
    assert_contains(tn_last_error(), what);
    assert_error(TN_ERR_DEVICE_LOST, where);
    require(is_childless());
}

TEST(each_ending_is_named_within_a_second)
{
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        start("", "fault = %s\nat = neg", endings[i].fault);
        tn_tensor *x = four_on(device);
        double began = seconds_now();
        require(!tn_neg(x));
        require(seconds_now() - began < 1);
        expect_loss(endings[i].words, "neg");
    }
}

TEST(the_op_is_named_among_those_that_were_posted)
{
    start("", "fault = crash\nat = neg\nafter = 5");
    tn_tensor *x = four_on(device);
    for (int i = 0; i < 10; i++) {
        tn_release(tn_exp(x));
        tn_release(tn_neg(x));
    }
    require(tn_device_sync(device) == TN_ERR_DEVICE_LOST);
    expect_loss("SIGSEGV", "while it ran neg");
}

static tn_tensor *exp_neg_exp(const tn_tensor *x)
{
    return tn_exp(tn_neg(tn_exp(x)));
}

TEST(the_op_is_named_in_a_program)
{
    start("", "fault = abort\nat = neg\nafter = 2");
    tn_program *program = program_of(device, exp_neg_exp);
    for (int i = 0; i < 3; i++) {
        tn_release(run_on(program, four_on(device)));
    }
    require(tn_device_sync(device) == TN_ERR_DEVICE_LOST);
    expect_loss("SIGABRT", "while a program ran neg");
    tn_program_release(program);
}

TEST(a_program_that_never_waits_hears_of_it_too)
{
    start("", "fault = crash\nat = neg\nafter = 2");
    tn_tensor *x = four_on(device);
    double began = seconds_now();
    for (tn_tensor *y = NULL; (y = tn_neg(x)) && seconds_now() - began < 1; usleep(10 * 1000)) {
        tn_release(y);
    }
    expect_loss("SIGSEGV", "while it ran neg");
}

TEST(a_crash_outside_a_kernel_says_where)
{
    const char *const places[][2] = {{"allocate", "in allocate"},
                                     {"upload", "in an upload"},
                                     {"download", "in a download, after neg"},
                                     {"sync", "in a sync, after neg"},
                                     {"infer", "in the shape rule of unruly.scale"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        start("", "fault = crash\nat = %s", places[i][0]);
        const tn_tensor *y = tn_neg(four_on(device));
        tn_invocation scale = {
            .size = sizeof scale, .name = "unruly.scale", .inputs = &y, .input_count = 1};
        require(first_of(y) != -1 || tn_device_sync(device) != TN_OK ||
                tn_invoke(&scale, &(tn_tensor *){NULL}, 1) != TN_OK);
        expect_loss("SIGSEGV", places[i][1]);
    }
}

TEST(a_crash_while_loading_says_where)
{
    const struct {
        const char *at, *words;
        tn_load_stage stage;
    } places[] = {{"constructor", "ran its constructors", TN_STAGE_LINK},
                  {"entry", "in the plugin's tn_plugin_entry", TN_STAGE_ENTRY},
                  {"create", "in the plugin's create", TN_STAGE_CREATE},
                  {"list", "in the plugin's list_devices", TN_STAGE_LIST},
                  {"open", "while it opened a device", TN_STAGE_DONE}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        setenv("UNRULY_EARLY", places[i].at, 1);
        start("", "fault = crash\nat = %s", places[i].at);
        unsetenv("UNRULY_EARLY");
        require(!device);
        expect_loss("SIGSEGV", places[i].words);
        assert_int_equal(find_record(runtime, "unruly").stage, places[i].stage);
        require(first_of(four_on(tn_runtime_device(runtime, "unruly, cpu"))) == 1);
    }
}

TEST(all_of_its_devices_are_lost_and_no_others)
{
    start("", "fault = crash\nat = neg");
    pid_t first = helper_of(device);
    tn_tensor *on_second = four_on(tn_runtime_device(runtime, "unruly:1"));
    tn_tensor *on_cpu = four_on(tn_runtime_device(runtime, "cpu"));
    require(on_second && !tn_neg(four_on(device)));
    require(!tn_reshape(on_second, TN_SHAPE(2, 2)));
    assert_contains(tn_last_error(), "unruly:1");
    expect_loss("SIGSEGV", "while it ran neg");
    require(first_of(tn_neg(on_cpu)) == -1);
    start("", " ");
    require(helper_of(device) != first && first_of(tn_neg(four_on(device))) == -1);
}

TEST(a_device_that_its_plugin_calls_lost_is_the_only_one)
{
    start("", "fault = lose\nat = neg\nafter = 1");
    tn_tensor *x = four_on(device);
    tn_release(tn_neg(x));
    tn_release(tn_neg(x));
    assert_fails(tn_device_sync(device), TN_ERR_DEVICE_LOST, "it was told to");
    assert_refused(tn_exp(x), TN_ERR_DEVICE_LOST, "was lost earlier");
    require(first_of(four_on(tn_runtime_device(runtime, "unruly:1"))) == 1);
}

TEST(a_helper_that_is_killed_while_idle_is_missed_at_the_next_wait)
{
    start("", " ");
    assert_ok(tn_device_sync(device));
    kill(helper_of(device), SIGTERM);
    require(ends_within(helper_of(device), 5));
    require(tn_device_sync(device) == TN_ERR_DEVICE_LOST);
    expect_loss("SIGTERM", "between calls");
}

TEST(a_call_that_hangs_or_stops_times_out)
{
    const char *const faults[] = {"hang", "stop"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        start("isolate_timeout = 0.4", "fault = %s\nat = neg", faults[i]);
        tn_tensor *x = four_on(device);
        double began = seconds_now();
        require(!tn_neg(x));
        require(seconds_now() - began > 0.35 && seconds_now() - began < 1.4);
        expect_loss("timed out after 0.4 s (isolate_timeout)", "while it ran neg");
    }
    start("isolate_timeout = 0.4", "fault = hang\nat = create");
    expect_loss("timed out", "in the plugin's create");
}

TEST(the_timeout_is_for_one_call_and_not_for_a_batch_or_a_rest)
{
    start("isolate_timeout = 0.4", "fault = dawdle\nat = neg");
    tn_tensor *x = four_on(device);
    for (int i = 0; i < 15; i++) {
        tn_release(tn_neg(x));
    }
    assert_ok(tn_device_sync(device));
    usleep(500 * 1000);
    require(first_of(tn_neg(x)) == -1);
}

TEST(a_release_outlasts_a_helper_that_does_not_close)
{
    const char *const faults[][2] = {{"hang", "timed out"}, {"crash", "SIGSEGV"}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        start("isolate_timeout = 0.4", "fault = %s\nat = destroy", faults[i][0]);
        finish(NULL);
        assert_contains(logged(), faults[i][1]);
        assert_contains(logged(), "while it closed the backend");
        require(is_childless());
    }
    start("isolate_timeout = 0.4", " ");
    require(first_of(four_on(device)) == 1);
    kill(helper_of(device), SIGSTOP);
    finish(NULL);
    require(is_childless());
}

TEST(the_shared_memory_cannot_be_shrunk)
{
    start("", "fault = shrink\nat = neg");
    require(first_of(tn_neg(four_on(device))) == -1);
}

static int count_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    require(maps);
    int count = 0;
    for (char line[512]; fgets(line, sizeof line, maps);) {
        count += strstr(line, "memfd") != NULL;
    }
    fclose(maps);
    return count;
}

/* The sandbox keeps each config's path, so these rounds share their files. Under AddressSanitizer a
 * helper is slow to start, and the sanitizer finds a leak in one round. */
TEST(a_thousand_failures_leak_nothing)
{
#ifdef __SANITIZE_ADDRESS__
    enum { ROUNDS = 64, WARM_UP = 16 };
#else
    enum { ROUNDS = 1000, WARM_UP = 64 };
#endif
    const char *configs[QUICK_ENDINGS];
    for (size_t i = 0; i < QUICK_ENDINGS; i++) {
        configs[i] = sandbox_printf(endings[i].fault,
                                    "[tenon]\nisolate = unruly\ndiscover = false\n" UNRULY_SECTION
                                    "fault = %s\nat = neg\nafter = %zu\n",
                                    endings[i].fault, i % 3);
    }
    int descriptors = count_descriptors(getpid());
    size_t heap = 0;
    for (int round = -WARM_UP; round < ROUNDS; round++) {
        heap = round == 0 ? mallinfo2().uordblks : heap;
        tn_runtime *each = tn_runtime_open(configs[(round + WARM_UP) % QUICK_ENDINGS]);
        tn_device *lost = tn_runtime_device(each, "unruly");
        tn_tensor *x = four_on(lost);
        require(x);
        for (int i = 0; i < 3; i++) {
            tn_release(tn_neg(x));
        }
        require(tn_device_sync(lost) == TN_ERR_DEVICE_LOST);
        tn_release(x);
        tn_runtime_release(each);
    }
    require(is_childless());
    assert_int_equal(count_descriptors(getpid()), descriptors);
    assert_int_equal(count_mappings(), 0);
    require(mallinfo2().uordblks < heap + (size_t)ROUNDS * 16);
}

int main(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(each_ending_is_named_within_a_second),
        ISOLATED_TEST(the_op_is_named_among_those_that_were_posted),
        ISOLATED_TEST(the_op_is_named_in_a_program),
        ISOLATED_TEST(a_program_that_never_waits_hears_of_it_too),
        ISOLATED_TEST(a_crash_outside_a_kernel_says_where),
        ISOLATED_TEST(a_crash_while_loading_says_where),
        ISOLATED_TEST(all_of_its_devices_are_lost_and_no_others),
        ISOLATED_TEST(a_device_that_its_plugin_calls_lost_is_the_only_one),
        ISOLATED_TEST(a_helper_that_is_killed_while_idle_is_missed_at_the_next_wait),
        ISOLATED_TEST(a_call_that_hangs_or_stops_times_out),
        ISOLATED_TEST(the_timeout_is_for_one_call_and_not_for_a_batch_or_a_rest),
        ISOLATED_TEST(a_release_outlasts_a_helper_that_does_not_close),
        ISOLATED_TEST(the_shared_memory_cannot_be_shrunk),
        ISOLATED_TEST(a_thousand_failures_leak_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
