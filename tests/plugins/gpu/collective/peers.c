/* Ranks that are late, that die, or that cannot join; and a library that is missing or fails. */
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugins/gpu/collective/ranks.h"
#include "support/settings.h"

/* In seconds. The second is long enough for ranks that do come, on a busy machine. */
static const double at_once = 0.05, soon = 2, patient = 60;

static tn_communicator_options options_for(const tn_communicator_id *id, int number, int count)
{
    return (tn_communicator_options){.size = sizeof(tn_communicator_options),
                                     .engine = ENGINE,
                                     .timeout_seconds = patient,
                                     .id = id,
                                     .rank = number,
                                     .rank_count = count};
}

static void refuse_library(const char *keys, const char *part)
{
    tn_runtime *runtime = open_gpu_runtime(keys);
    tn_device *device = must_find(runtime, BACKEND);
    tn_communicator_id id = {{0}};
    const tn_communicator_options options = options_for(&id, 0, 1);
    assert_fails(tn_communicator_make_id(device, &options, &id), TN_ERR_NO_DEVICE, part);
    assert_refused(tn_communicator_new(device, &options), TN_ERR_NO_DEVICE, LIBRARY);
    require(adds_correctly(device));
    tn_runtime_release(runtime);
}

TEST(a_library_that_is_missing_foreign_or_old_is_named)
{
    refuse_library("collective_library = Off", "`collective_library` is off");
    refuse_library("collective_library = " SOURCE_DIR "/LICENSE", "/LICENSE");
    refuse_library("collective_library = " EMPTY_LIBRARY, "no function ncclGetVersion");
#ifdef FOREIGN_LIBRARY
    refuse_library("collective_library = " FOREIGN_LIBRARY, "another HIP runtime");
#endif
    require(setenv("TENON_SIM_NCCL_VERSION", "21304", 1) == 0);
    refuse_library("", "2.13.4, is too old");
    require(setenv("TENON_SIM_NCCL_VERSION", "2708", 1) == 0);
    refuse_library("", "2.7.8, is too old");
    require(unsetenv("TENON_SIM_NCCL_VERSION") == 0);

    tn_runtime *runtime = open_gpu_runtime("collective_library = /no/such/library.so");
    assert_refused(tn_runtime_device(runtime, BACKEND), TN_ERR_CONFIG, "collective_library");
    tn_runtime_release(runtime);
}

static void join_badly(rank *self)
{
    tn_communicator_id made_up = {"no id of the library's"};
    tn_device *device = self->device;
    tn_status status = TN_ERR_PEER;
    const char *cause = "before all 3 ranks had joined";
    if (self->group == 0) {
        device = tn_runtime_device(self->runtime, BACKEND ":0");
        status = TN_ERR_INVALID_ARGUMENT;
        cause = "two are on one GPU";
    } else if (self->group == 1) {
        self->options.id = &made_up;
        cause = "cannot be reached";
    } else if (self->number == 0) {
        self->options.rank_count = 3;
        self->options.timeout_seconds = at_once;
    } else {
        return;
    }
    insist_fails(!tn_communicator_new(device, &self->options), status, cause);
    insist(adds_correctly(device));
}

TEST(two_ranks_on_one_gpu_a_wrong_id_and_a_rank_that_never_joins_are_named)
{
    run_ranks((plan){3, 2, patient, .joins_itself = true, .body = join_badly});
}

static bool is_spoiled(tn_status status)
{
    return status == TN_ERR_PEER && strstr(tn_last_error(), "timeout of 2 s") &&
           strstr(tn_last_error(), "was aborted");
}

static tn_status read_status(const tn_tensor *x)
{
    return x && holds_counting(x, 1) ? TN_OK : tn_last_status();
}

/* The ways in which the result of a run could leave its stream. */
static tn_status take_result(const rank *self, tn_tensor *result, int way)
{
    if (way == 0) {
        return tn_device_sync(self->device);
    }
    if (way == 1) {
        return read_status(result);
    }
    if (way == 2) {
        return read_status(tn_to_device(result, tn_runtime_device(self->runtime, BACKEND ":7")));
    }
    tn_device *view = tn_device_new_stream(self->device);
    tn_host_buffer *buffer = tn_host_buffer_new_pinned(view, TN_F32, 100);
    tn_status status = tn_download_async(buffer, tn_to_device(result, view));
    status = status == TN_OK ? tn_host_buffer_sync(buffer) : status;
    tn_host_buffer_release(buffer);
    return status;
}

/* Rank 1 stays, and makes no call. */
static void miss_a_run(rank *self)
{
    tn_program *program = summing_program(self, 100);
    const tn_tensor *x = counting(self->device, 100);
    insist(holds_counting(run_on(program, x), 8) && holds_counting(run_on(program, x), 8));
    if (self->number == 0) {
        tn_tensor *result = run_on(program, x);
        insist(result && is_spoiled(take_result(self, result, self->group)));
        for (int way = 0; way < 3; way++) {
            insist(is_spoiled(take_result(self, result, way)));
        }
        insist(!run_on(program, x) && is_spoiled(tn_last_status()));
        insist(!tn_communicator_new(self->device, &self->options) && is_spoiled(tn_last_status()));
    }
    meet(self);
    insist(self->number == 0 || adds_correctly(self->device));
    tn_program_release(program);
}

TEST(a_rank_that_misses_a_later_run_fails_every_read_of_its_peer)
{
    run_ranks((plan){4, 2, soon, .body = miss_a_run});
    tn_runtime *runtime = open_gpu_runtime("");
    require(adds_correctly(must_find(runtime, BACKEND ":0")));
    tn_runtime_release(runtime);
}

/* A call waits for longer than its timeout behind one of a more patient communicator, as it might
 * behind long kernels. */
static void wait_in_line(rank *self)
{
    tn_communicator_id id;
    insist(tn_communicator_make_id(self->device, NULL, &id) == TN_OK);
    const tn_tensor *own = tn_from_bytes(&id, sizeof id, TN_SHAPE(sizeof id),
                                         TN_OPTIONS(.device = self->device, .dtype = TN_U8));
    insist(tn_to_bytes(tn_broadcast(self->world, own, 0), &id, sizeof id) == TN_OK);
    const tn_communicator_options options = options_for(&id, self->number, 2);
    const rank slow = {.device = self->device,
                       .world = tn_communicator_new(self->device, &options)};
    tn_program *first = summing_program(&slow, 100), *second = summing_program(self, 100);
    const tn_tensor *x = counting(self->device, 100);
    for (int run = 0; run < 3; run++) {
        usleep(run == 2 && self->number == 1 ? (useconds_t)(1.1e6 * soon) : 0);
        insist(holds_counting(run_on(second, run_on(first, x)), 64));
    }
    tn_program_release(first);
    tn_program_release(second);
    tn_communicator_release(slow.world);
}

/* The second group shares the wait. */
static void miss_a_call(rank *self)
{
    if (self->group == 1) {
        wait_in_line(self);
        return;
    }
    tn_tensor *x = counting(self->device, 100);
    tn_tensor *earlier = tn_all_reduce(self->world, x, TN_REDUCE_SUM);
    if (self->number == 0) {
        insist_fails(!tn_all_gather(self->world, x), TN_ERR_PEER, "timeout of 2 s");
        meet(self);
    } else {
        meet(self);
        insist_fails(!tn_all_gather(self->world, x), TN_ERR_PEER, "another rank is gone");
    }
    insist(holds_counting(earlier, 2));
}

TEST(a_late_eager_call_harms_no_result_and_time_in_line_does_not_count)
{
    run_ranks((plan){2, 2, soon, .body = miss_a_call});
}

/* Processes that were forked before the driver started. Each waits for an id, and is rank 1. */
static struct {
    pid_t process;
    int pipe;
} others[3];

static rank join_as(int number, const tn_communicator_id *id, double timeout)
{
    rank self = {.runtime = open_gpu_runtime(""), .options = options_for(id, number, 2)};
    self.options.timeout_seconds = timeout;
    self.device = tn_backend_device(tn_runtime_backend(self.runtime, BACKEND), number);
    self.world = tn_communicator_new(self.device, &self.options);
    insist(self.world);
    return self;
}

static _Noreturn void be_rank_1(int pipe, bool dies)
{
    tn_communicator_id id;
    if (read(pipe, &id, sizeof id) != sizeof id) {
        _exit(1);
    }
    const rank self = join_as(1, &id, patient);
    const tn_tensor *x = counting(self.device, 100);
    if (dies) {
        tn_program *program = summing_program(&self, 100);
        insist(holds_counting(run_on(program, x), 8) && holds_counting(run_on(program, x), 8));
        (void)raise(SIGKILL);
    }
    /* It never waits for its stream, which must run for its peer's sake. */
    insist(tn_send(self.world, x, 0) == TN_OK);
    _exit(read(pipe, &id, 1) != 1);
}

static void fork_the_others(void)
{
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        int ends[2];
        insist(pipe(ends) == 0 && (others[i].process = fork()) >= 0);
        if (others[i].process == 0) {
            close(ends[1]);
            be_rank_1(ends[0], i > 0);
        }
        close(ends[0]);
        others[i].pipe = ends[1];
    }
}

static rank join_with(size_t other, double timeout)
{
    tn_communicator_id id;
    tn_runtime *runtime = open_gpu_runtime("");
    assert_ok(tn_communicator_make_id(must_find(runtime, BACKEND), NULL, &id));
    tn_runtime_release(runtime);
    require(write(others[other].pipe, &id, sizeof id) == sizeof id);
    return join_as(0, &id, timeout);
}

static int status_of(pid_t child)
{
    int status = -1;
    return waitpid(child, &status, 0) == child ? status : -1;
}

static void leave(const rank *self, tn_scope *scope)
{
    (void)tn_scope_end(scope);
    tn_communicator_release(self->world);
    tn_runtime_release(self->runtime);
    assert_int_equal(sim_live_objects(), 0);
}

TEST(ranks_may_be_processes_and_a_forked_child_has_no_part_in_them)
{
    tn_scope *scope = tn_scope_begin();
    const rank self = join_with(0, patient);
    tn_tensor *like = scaled(self.device, 100, 0), *got = tn_receive(self.world, like, 1);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        const bool refused = !tn_all_gather(self.world, like) && strstr(tn_last_error(), "fork");
        (void)tn_scope_end(scope);
        tn_communicator_release(self.world);
        tn_runtime_release(self.runtime);
        _exit(!refused);
    }
    assert_int_equal(status_of(child), 0);
    require(holds_counting(got, 1));
    require(write(others[0].pipe, "", 1) == 1);
    assert_int_equal(status_of(others[0].process), 0);
    leave(&self, scope);
}

static void outlive(size_t other, double timeout, const char *cause)
{
    tn_scope *scope = tn_scope_begin();
    const rank self = join_with(other, timeout);
    tn_program *program = summing_program(&self, 100);
    const tn_tensor *x = counting(self.device, 100);
    require(holds_counting(run_on(program, x), 8) && holds_counting(run_on(program, x), 8));
    assert_int_equal(status_of(others[other].process), SIGKILL);
    const tn_tensor *result = run_on(program, x);
    require(result);
    assert_fails(tn_device_hold_native(self.device, NULL), TN_ERR_PEER, cause);
    assert_fails(read_status(result), TN_ERR_PEER, cause);
    tn_program_release(program);
    leave(&self, scope);
}

TEST(a_rank_that_is_killed_is_named_whether_or_not_the_library_notices)
{
    outlive(1, patient, "another rank is gone");
    require(setenv("TENON_SIM_NCCL_SILENT", "1", 1) == 0);
    outlive(2, soon, "timeout of 2 s");
    require(unsetenv("TENON_SIM_NCCL_SILENT") == 0);
}

/* False after an error; it never gets a wrong value. */
static bool tour(tn_device *device)
{
    tn_clear_error();
    tn_scope *scope = tn_scope_begin();
    tn_communicator_id id;
    const tn_communicator_options options = options_for(&id, 0, 1);
    tn_communicator *world = tn_communicator_make_id(device, &options, &id) == TN_OK
                                 ? tn_communicator_new(device, &options)
                                 : NULL;
    tn_tensor *sum = world ? tn_all_reduce(world, counting(device, 10), TN_REDUCE_SUM) : NULL;
    const bool right = sum && holds_counting(tn_all_gather(world, sum), 1);
    require(right || (tn_last_status() != TN_OK && tn_last_error()[0] != '\0'));
    tn_communicator_release(world);
    (void)tn_scope_end(scope);
    return right;
}

TEST(any_call_of_the_driver_or_the_library_may_fail_without_a_wrong_value_or_a_leak)
{
    int errors = 0;
    bool reached = true;
    for (int64_t nth = 1; reached; nth++) {
        tn_runtime *runtime = open_gpu_runtime("");
        tn_device *device = must_find(runtime, BACKEND);
        sim_fail(NULL, nth, nth % 2 ? DRIVER_UNKNOWN : DRIVER_OUT_OF_MEMORY);
        errors += !tour(device);
        reached = !sim_failure_pending();
        sim_fail(NULL, 0, 0);
        require(tour(device) || strstr(tn_last_error(), "was aborted"));
        tn_runtime_release(runtime);
        assert_int_equal(sim_live_objects(), 0);
    }
    assert_in_range(errors, 20, 1000);
}

TEST(a_variable_that_makes_the_library_block_draws_a_warning)
{
    tn_runtime *runtime = open_gpu_runtime("");
    start_log();
    require(tour(must_find(runtime, BACKEND)));
    assert_string_equal(logged(), "");
    require(setenv("NCCL_COMM_BLOCKING", "1", 1) == 0 && tour(must_find(runtime, BACKEND)));
    assert_contains(logged(), "beyond the timeout");
    require(unsetenv("NCCL_COMM_BLOCKING") == 0);
    tn_runtime_release(runtime);
}

static void wait_for_post(void *semaphore)
{
    insist(sem_wait(semaphore) == 0);
}

/* The real library's abort may wait for the machine's other ranks to abort too. */
TEST(an_abort_that_hangs_does_not_hold_up_the_error)
{
    static sem_t others_abort;
    require(sem_init(&others_abort, 0, 0) == 0);
    tn_runtime *runtime = open_gpu_runtime("");
    tn_device *device = must_find(runtime, BACKEND);
    tn_communicator_id id;
    tn_communicator_options options = options_for(&id, 0, 2);
    options.timeout_seconds = at_once;
    assert_ok(tn_communicator_make_id(device, &options, &id));
    sim_after("ncclCommAbort", wait_for_post, &others_abort);
    insist_fails(!tn_communicator_new(device, &options), TN_ERR_PEER, "had joined");
    require(sem_post(&others_abort) == 0);
    tn_runtime_release(runtime);
}

static tn_communicator *survivor;

/* It runs after the driver's own handler, and the libraries must then be left alone. */
static void release_the_survivor(void)
{
    const int64_t calls = sim_calls(NULL);
    tn_communicator_release(survivor);
    if (sim_calls(NULL) != calls) {
        _exit(1);
    }
}

TEST(a_communicator_with_a_call_queued_may_outlive_the_driver)
{
    tn_runtime *runtime = open_gpu_runtime("");
    tn_device *device = must_find(runtime, BACKEND);
    tn_communicator_id id;
    const tn_communicator_options options = options_for(&id, 0, 1);
    assert_ok(tn_communicator_make_id(device, &options, &id));
    survivor = tn_communicator_new(device, &options);
    tn_scope *scope = tn_scope_begin();
    require(tn_all_gather(survivor, counting(device, 10)));
    assert_ok(tn_scope_end(scope));
    tn_runtime_release(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_library_that_is_missing_foreign_or_old_is_named),
        cmocka_unit_test(two_ranks_on_one_gpu_a_wrong_id_and_a_rank_that_never_joins_are_named),
        cmocka_unit_test(a_late_eager_call_harms_no_result_and_time_in_line_does_not_count),
        cmocka_unit_test(ranks_may_be_processes_and_a_forked_child_has_no_part_in_them),
        cmocka_unit_test(
            any_call_of_the_driver_or_the_library_may_fail_without_a_wrong_value_or_a_leak),
        cmocka_unit_test(a_rank_that_misses_a_later_run_fails_every_read_of_its_peer),
        cmocka_unit_test(a_rank_that_is_killed_is_named_whether_or_not_the_library_notices),
        cmocka_unit_test(a_variable_that_makes_the_library_block_draws_a_warning),
        cmocka_unit_test(an_abort_that_hangs_does_not_hold_up_the_error),
        cmocka_unit_test(a_communicator_with_a_call_queued_may_outlive_the_driver),
    };
    fork_the_others();
    return atexit(release_the_survivor) != 0 || cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
