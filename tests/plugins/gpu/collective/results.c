/* What the engine computes, and when. */
#include <stdlib.h>

#include "plugins/gpu/collective/ranks.h"

enum { PATIENT = 60 };

/* It is longer than the stand-in moves at once, and every partial sum is an integer below 2^24. */
static void sum_exactly(rank *self)
{
    tn_communicator_info info = {.size = sizeof info};
    insist(tn_communicator_describe(self->world, &info) == TN_OK);
    insist(strcmp(info.engine, ENGINE) == 0 && !info.through_host && info.rank == self->number);
    tn_tensor *x = scaled(self->device, 50001, (float)(1 << self->number));
    insist(holds_counting(tn_all_reduce(self->world, x, TN_REDUCE_SUM), 15));
    insist(holds_counting(tn_all_reduce(self->world, x, TN_REDUCE_MEAN), 3.75F));
    insist(holds_counting(x, (float)(1 << self->number)));
}

TEST(four_ranks_all_reduce_exactly)
{
    run_ranks((plan){1, 4, PATIENT, .body = sum_exactly});
}

/* Small ints of both signs, on the CPU. The unsigned dtypes get them wrapped around. */
static tn_tensor *part_of(tn_device *cpu, int number, tn_dtype dtype)
{
    int32_t values[6];
    for (int i = 0; i < 6; i++) {
        values[i] = (i * 5 + number * 3) % 7 - 3 + (i == 0 ? 4 : 0);
    }
    return tn_cast(tn_from_bytes(values, sizeof values, TN_SHAPE(6),
                                 TN_OPTIONS(.device = cpu, .dtype = TN_I32)),
                   dtype);
}

static bool are_same(const tn_tensor *got, const tn_tensor *expected)
{
    char first[256], second[256];
    const size_t bytes = tn_tensor_bytes(expected);
    return got && expected && tn_to_bytes(got, first, bytes) == TN_OK &&
           tn_to_bytes(expected, second, bytes) == TN_OK && memcmp(first, second, bytes) == 0;
}

static void try_dtype(const rank *self, tn_dtype dtype)
{
    static tn_tensor *(*const combine[])(const tn_tensor *,
                                         const tn_tensor *) = {[TN_REDUCE_SUM] = tn_add,
                                                               [TN_REDUCE_PROD] = tn_mul,
                                                               [TN_REDUCE_MIN] = tn_minimum,
                                                               [TN_REDUCE_MAX] = tn_maximum};
    tn_device *cpu = tn_runtime_device(self->runtime, "cpu");
    const tn_tensor *parts[] = {part_of(cpu, 0, dtype), part_of(cpu, 1, dtype),
                                part_of(cpu, 2, dtype)};
    const int32_t own = self->number;
    tn_tensor *x = tn_to_device(parts[own], self->device);
    for (tn_reduce_op op = TN_REDUCE_SUM; op < TN_REDUCE_MEAN; op++) {
        const tn_tensor *whole = combine[op](combine[op](parts[0], parts[1]), parts[2]);
        insist(are_same(tn_all_reduce(self->world, x, op), whole));
        insist(are_same(tn_reduce_scatter(self->world, x, op),
                        tn_slice(whole, 0, 2 * (int64_t)own, 2 * (int64_t)own + 2, 1)));
    }
    const tn_tensor *gathered = tn_all_gather(self->world, x);
    for (int32_t other = 0; other < 3; other++) {
        const int64_t start = 6 * (int64_t)other;
        insist(are_same(tn_slice(gathered, 0, start, start + 6, 1), parts[other]));
    }
    insist(are_same(tn_broadcast(self->world, tn_slice(x, 0, 1, 6, 1), 1),
                    tn_slice(parts[1], 0, 1, 6, 1)));
    insist(own != 2 || tn_send(self->world, x, 0) == TN_OK);
    insist(own != 0 || are_same(tn_receive(self->world, x, 2), parts[2]));
    insist(tn_barrier(self->world, NULL) == TN_OK);
}

static void try_everything(rank *self)
{
    static const tn_dtype dtypes[] = {TN_F16, TN_BF16, TN_F32, TN_F64, TN_I8,  TN_U8,
                                      TN_I16, TN_U16,  TN_I32, TN_U32, TN_I64, TN_U64};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        try_dtype(self, dtypes[i]);
    }
}

TEST(every_kind_reduction_and_dtype_gives_what_the_cpu_computes)
{
    run_ranks((plan){1, 3, PATIENT, .body = try_everything});
}

static void be_alone(rank *self)
{
    tn_tensor *x = counting(self->device, 10);
    insist(holds_counting(tn_all_reduce(self->world, x, TN_REDUCE_PROD), 1));
    insist(holds_counting(tn_broadcast(self->world, x, 0), 1));
}

TEST(a_group_may_have_one_rank)
{
    run_ranks((plan){1, 1, PATIENT, .body = be_alone});
}

enum { RUNS = 5 };

static void run_a_program(rank *self)
{
    tn_program *program = summing_program(self, 100);
    for (int run = 1; run <= RUNS; run++) {
        const tn_tensor *x = scaled(self->device, 100, (float)(run * (self->number + 1)));
        insist(holds_counting(run_on(program, x), (float)(4 * 3 * run)));
    }
    tn_program_info info = {.size = sizeof info};
    insist(tn_program_describe(program, &info) == TN_OK && info.device_graph_runs == 0);
    tn_program_release(program);
}

TEST(a_program_makes_each_call_once_a_run_and_sends_a_message_only_in_the_first)
{
    const int64_t sums = sim_calls("ncclAllReduce"), messages = sim_calls("ncclAllGather");
    run_ranks((plan){1, 2, PATIENT, .body = run_a_program});
    assert_int_equal(sim_calls("ncclAllReduce") - sums, 2 * RUNS);
    assert_int_equal(sim_calls("ncclAllGather") - messages, 2);
}

/* Rank 0 queues its runs, and frees memory, before rank 1 has begun any. A free in the driver would
 * wait for those runs for ever. */
static void run_ahead(rank *self)
{
    const char *driver_free = DRIVER("cuMemFree", "hipFree");
    tn_program *program = summing_program(self, 100);
    const tn_tensor *x = counting(self->device, 100), *result = run_on(program, x);
    insist(holds_counting(result, 8) && holds_counting(run_on(program, x), 8));
    meet(self);
    if (self->number == 1) {
        meet(self);
        const int64_t frees = sim_calls(driver_free);
        tn_release(counting(self->device, 1 << 16));
        insist(tn_device_trim(self->device) == TN_OK);
        insist(sim_calls(driver_free) == frees);
        sim_fail(DRIVER("cuMemAlloc", "hipMalloc"), 1, DRIVER_OUT_OF_MEMORY);
        insist(counting(self->device, 1 << 17) && sim_calls(driver_free) > frees);
    }
    for (int run = 0; run < RUNS; run++) {
        result = run_on(program, x);
    }
    if (self->number == 0) {
        tn_stream_event *event = tn_stream_event_record(self->device);
        bool reached = false;
        for (int query = 0; query < 50; query++) {
            insist(tn_stream_event_query(event, &reached) == TN_OK && !reached);
        }
        tn_stream_event_release(event);
        meet(self);
    }
    insist(holds_counting(result, 8));
    /* More calls than the engine can keep track of at once. */
    for (int run = 0; run < 600; run++) {
        tn_release(run_on(program, x));
    }
    insist(holds_counting(run_on(program, x), 8));
    tn_program_release(program);
}

TEST(queued_calls_do_not_block_the_host_and_frees_wait_for_them)
{
    run_ranks((plan){1, 2, PATIENT, .body = run_ahead});
}

static void use_a_view(rank *self)
{
    tn_device *view = tn_device_new_stream(self->device);
    self->world = tn_communicator_new(view, &self->options);
    for (int round = 1; round <= 3; round++) {
        tn_tensor *x = scaled(self->device, 1000, (float)(round + self->number));
        tn_tensor *sum = tn_all_reduce(self->world, tn_to_device(x, view), TN_REDUCE_SUM);
        tn_tensor *back = tn_to_device(sum, self->device);
        insist(holds_counting(tn_add(back, back), (float)(4 * round + 2)));
    }
}

TEST(a_communicator_works_on_a_further_stream)
{
    for (uint64_t seed = 4; seed-- > 0;) {
        sim_shuffle(seed);
        run_ranks((plan){1, 2, PATIENT, .joins_itself = true, .body = use_a_view});
    }
}

static void disagree(rank *self)
{
    const bool is_odd = self->number == 1;
    tn_tensor *x = counting(self->device, 6);
    insist_fails(!tn_all_reduce(self->world, counting(self->device, 6 + is_odd), TN_REDUCE_SUM),
                 TN_ERR_PEER, "[7]");
    insist_fails(!tn_all_reduce(self->world, is_odd ? tn_cast(x, TN_I32) : x, TN_REDUCE_SUM),
                 TN_ERR_PEER, "i32");
    insist_fails(is_odd ? !tn_all_gather(self->world, x) : !tn_broadcast(self->world, x, 0),
                 TN_ERR_PEER, "all_gather");
    insist(holds_counting(tn_all_reduce(self->world, x, TN_REDUCE_SUM), 3));
}

TEST(ranks_that_disagree_are_told_how_and_can_go_on)
{
    run_ranks((plan){1, 3, PATIENT, .body = disagree});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(four_ranks_all_reduce_exactly),
        cmocka_unit_test(every_kind_reduction_and_dtype_gives_what_the_cpu_computes),
        cmocka_unit_test(a_group_may_have_one_rank),
        cmocka_unit_test(
            a_program_makes_each_call_once_a_run_and_sends_a_message_only_in_the_first),
        cmocka_unit_test(queued_calls_do_not_block_the_host_and_frees_wait_for_them),
        cmocka_unit_test(a_communicator_works_on_a_further_stream),
        cmocka_unit_test(ranks_that_disagree_are_told_how_and_can_go_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
