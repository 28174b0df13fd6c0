/* Launchers, options, and the choice of an engine. */
#include "ranks.h"
#include "support/scarcity.h"
#include "support/settings.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define OPTIONS(...)                                                                               \
    (&(tn_communicator_options){.size = sizeof(tn_communicator_options), __VA_ARGS__})

/* Describes a launch with these variables, which are "NAME=VALUE" with spaces between them. */
static tn_status describe_with(const char *variables, tn_launch_info *info)
{
    tn_status status = TN_OK;
    for (int sets = 1; sets >= 0; sets--) {
        char *copy = strdup(variables), *rest = copy;
        while (rest) {
            char *value = strsep(&rest, " "), *name = strsep(&value, "=");
            require((sets ? setenv(name, value, 1) : unsetenv(name)) == 0);
        }
        free(copy);
        *info = sets ? (tn_launch_info){.size = sizeof *info} : *info;
        status = sets ? tn_launch_describe(info) : status;
    }
    return status;
}

#define STEP "SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8 SLURM_LOCALID=1"

TEST(each_launcher_is_known)
{
    const struct {
        const char *variables;
        bool launched;
        int32_t rank, rank_count, local_rank;
    } rows[] = {
        {"SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_LOCALID=0", false, 0, 1, 0}, /* a batch script */
        {STEP, true, 5, 8, 1},
        {STEP " PMIX_RANK=5", true, 5, 8, 1},
        {STEP " PMI_RANK=5 PMI_SIZE=8", true, 5, 8, 1},
        {STEP " PMI_RANK=2 PMI_SIZE=3 MPI_LOCALRANKID=0", true, 2, 3, 0},
        {STEP " OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_RANK=2", true,
         3, 4, 2},
        {"PMIX_RANK=6", true, 6, 0, 6},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        tn_launch_info info;
        assert_ok(describe_with(rows[i].variables, &info));
        require(info.launched == rows[i].launched && info.rank == rows[i].rank &&
                info.rank_count == rows[i].rank_count && info.local_rank == rows[i].local_rank);
    }
}

TEST(a_malformed_launch_is_an_error)
{
    const char *rows[][2] = {{"PMI_RANK=2 PMI_SIZE=2", "PMI_RANK: "},
                             {"PMI_RANK=0 PMI_SIZE=0", "PMI_SIZE: "},
                             {"PMI_RANK=0 PMI_SIZE=65537", "PMI_SIZE: "},
                             {"PMI_RANK=0", "PMI_SIZE: it is not set"},
                             {"OMPI_COMM_WORLD_SIZE=2", "OMPI_COMM_WORLD_RANK: it is not set"},
                             {"PMIX_RANK=two", "got 'two'"},
                             {"PMI_RANK=0 PMI_SIZE=2 MPI_LOCALRANKID=-1", "MPI_LOCALRANKID: "}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_fails(describe_with(rows[i][0], &(tn_launch_info){0}), TN_ERR_CONFIG, rows[i][1]);
    }
    assert_fails(tn_launch_describe(NULL), TN_ERR_INVALID_ARGUMENT, "with its size set");
}

TEST(one_rank_needs_no_engine)
{
    tn_runtime *runtime = ranks_runtime("collectives = absent\ncollective_timeout = none");
    tn_scope *scope = tn_scope_begin();
    rank self = {.device = tn_runtime_device(runtime, "quad")};
    self.world = tn_communicator_new(self.device, NULL);
    tn_communicator_info info = {.size = sizeof info};
    assert_ok(tn_communicator_describe(self.world, &info));
    require(info.rank == 0 && info.rank_count == 1 && info.device == self.device &&
            info.timeout_seconds == 1e9);
    assert_string_equal(info.engine, "none");
    tn_tensor *x = tensor_of(&self, TN_F32, TN_SHAPE(2), VALUES(3, 4));
    tn_tensor *results[] = {tn_all_reduce(self.world, x, TN_REDUCE_MEAN),
                            tn_all_gather(self.world, x), tn_broadcast(self.world, x, 0),
                            tn_reduce_scatter(self.world, tn_cast(x, TN_I16), TN_REDUCE_SUM)};
    assert_ok(tn_assign(x, tn_neg(x)));
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        require(has_values(results[i], TN_SHAPE(2), VALUES(3, 4)));
    }
    assert_refused(tn_all_reduce(self.world, x, 0), TN_ERR_INVALID_ARGUMENT, "a tn_reduce_op");
    assert_refused(tn_all_reduce(self.world, x, 6), TN_ERR_INVALID_ARGUMENT, "a tn_reduce_op");
    assert_refused(tn_all_gather(NULL, x), TN_ERR_INVALID_ARGUMENT, "NULL");
    tn_scope_end(scope);
    tn_communicator_release(self.world);
    tn_runtime_release(runtime);
}

TEST(bad_options_are_refused)
{
    tn_runtime *runtime = ranks_runtime("");
    tn_device *device = tn_runtime_device(runtime, "quad");
    tn_communicator_id id;
    assert_ok(tn_communicator_make_id(device, NULL, &id));
    const struct {
        const tn_communicator_options *options;
        const char *part;
    } rows[] = {{&(tn_communicator_options){0}, "with their size set"},
                {OPTIONS(.engine = "../mpi"), "an engine's name"},
                {OPTIONS(.timeout_seconds = NAN), "a timeout from 0.001"},
                {OPTIONS(.timeout_seconds = -1), "a timeout from 0.001"},
                {OPTIONS(.id = &id), "got rank 0 of 0"},
                {OPTIONS(.id = &id, .rank = -1, .rank_count = 2), "got rank -1 of 2"},
                {OPTIONS(.id = &id, .rank_count = 65537), "1 to 65536 ranks"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_refused(tn_communicator_new(device, rows[i].options), TN_ERR_INVALID_ARGUMENT,
                       rows[i].part);
    }
    assert_refused(
        tn_communicator_new(device, OPTIONS(.id = &id, .rank_count = 2, .timeout_seconds = 0.01)),
        TN_ERR_PEER, "engine threads: quad:0: a rank did not come within 0.01 s");
    assert_fails(tn_communicator_make_id(device, NULL, NULL), TN_ERR_INVALID_ARGUMENT, "room");
    tn_runtime_release(runtime);
}

static void expect_no_id(tn_runtime *runtime, const char *device, tn_status status,
                         const char *part)
{
    tn_communicator_id id;
    assert_fails(tn_communicator_make_id(tn_runtime_device(runtime, device), NULL, &id), status,
                 part);
    tn_runtime_release(runtime);
}

TEST(an_engine_that_is_not_there_says_why)
{
    expect_no_id(ranks_runtime("collectives = Absent"), "quad", TN_ERR_PLUGIN,
                 "/lib/tenon/libtenon-absent.so: the library is not found: no such file; device "
                 "quad:0 has the engine threads");
    expect_no_id(ranks_runtime("collectives = threads\nisolate = quad"), "quad", TN_ERR_PLUGIN,
                 "quad:0 is isolated");
    expect_no_id(ranks_runtime("collectives = cpu"), "cpu", TN_ERR_PLUGIN, "it has no engine");
    expect_no_id(ranks_runtime("collectives = " BUILD_DIR "/tests/libtenon-quad.so"), "cpu",
                 TN_ERR_PLUGIN, "serves only the devices of its own backend");
    expect_no_id(ranks_runtime(""), "cpu", TN_ERR_UNSUPPORTED_OP,
                 "cpu:0 has no engine of its own; and engine mpi");
    setenv("THREADS_FAULT", "absent", 1);
    expect_no_id(ranks_runtime(""), "quad", TN_ERR_NO_DEVICE,
                 "libthreads is not installed; and engine mpi");
    unsetenv("THREADS_FAULT");
    expect_no_id(tn_runtime_open_options(&(tn_runtime_options){
                     .size = sizeof(tn_runtime_options),
                     .sealed = true,
                     .config_text = "[tenon]\ncollectives = " THREADS_LIBRARY "\n[backend.cpu]\n"}),
                 "cpu", TN_ERR_CONFIG, "a sealed runtime loads no engine");
}

TEST(the_keys_are_checked_and_have_variables)
{
    assert_refused(ranks_runtime("collectives = mpi, nccl"), TN_ERR_CONFIG, "an engine's name");
    assert_refused(ranks_runtime("collective_timeout = 0"), TN_ERR_CONFIG, "none or seconds");
    setenv("TENON_COLLECTIVES", "Threads", 1);
    setenv("TENON_COLLECTIVE_TIMEOUT", "2.5", 1);
    tn_runtime *runtime = ranks_runtime("collectives = mpi");
    unsetenv("TENON_COLLECTIVES");
    unsetenv("TENON_COLLECTIVE_TIMEOUT");
    tn_device *device = tn_runtime_device(runtime, "quad");
    tn_communicator_id id;
    assert_ok(tn_communicator_make_id(device, NULL, &id));
    tn_communicator *world = tn_communicator_new(device, OPTIONS(.id = &id, .rank_count = 1));
    tn_communicator_info info = {.size = sizeof info};
    assert_ok(tn_communicator_describe(world, &info));
    require(strcmp(info.engine, "threads") == 0 && !info.through_host &&
            info.timeout_seconds == 2.5);
    assert_string_equal(find_setting(runtime, "tenon", "collectives").source, "TENON_COLLECTIVES");
    tn_communicator_release(world);
    tn_runtime_release(runtime);
}

static bool gathers_in_a_program(tn_device *device, const tn_tensor *x)
{
    tn_communicator_id id;
    tn_communicator *world = tn_communicator_make_id(device, NULL, &id) == TN_OK
                                 ? tn_communicator_new(device, OPTIONS(.id = &id, .rank_count = 1))
                                 : NULL;
    tn_graph *graph = world ? tn_graph_new(device) : NULL;
    tn_tensor *all =
        graph ? tn_all_gather(world, tn_graph_input(graph, TN_SHAPE(2), TN_F32)) : NULL;
    bool is_recorded = tn_graph_output(graph, all) == TN_OK && tn_barrier(world, graph) == TN_OK;
    tn_program *program = is_recorded ? tn_graph_compile(graph, NULL) : NULL;
    bool has_run = tn_program_run(program, &x, 1, &all, 1) == TN_OK;
    tn_program_release(program);
    tn_graph_release(graph);
    tn_communicator_release(world);
    return has_run;
}

TEST(any_allocation_may_fail)
{
    tn_runtime *runtime = ranks_runtime("collectives = " THREADS_LIBRARY);
    tn_device *device = tn_runtime_device(runtime, "quad");
    tn_tensor *x = tn_zeros(TN_SHAPE(2), TN_OPTIONS(.device = device));
    bool has_failed = false;
    for (long count = -1; has_failed || count <= 0; count++) { /* the first turn loads the engine */
        tn_scope *scope = tn_scope_begin();
        tn_clear_error();
        fail_allocation_after(count < 0 ? INT_MAX : count);
        bool has_run = gathers_in_a_program(device, x);
        has_failed = allocation_failed();
        require(has_run || (has_failed && tn_last_status() == TN_ERR_OUT_OF_MEMORY));
        tn_scope_end(scope);
    }
    tn_release(x);
    tn_runtime_release(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_launcher_is_known),
        cmocka_unit_test(a_malformed_launch_is_an_error),
        cmocka_unit_test(one_rank_needs_no_engine),
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(an_engine_that_is_not_there_says_why),
        cmocka_unit_test(the_keys_are_checked_and_have_variables),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
