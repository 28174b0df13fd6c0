/* One rank, which checks each collective on the config's device. It makes every rank's input
 * itself, and computes what it expects with the CPU's ops. */
#include "check.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

static tn_device *cpu, *device;
static int32_t rank, rank_count;

/* Floats are random, so that the order of a sum shows. Ints take their whole range, and overflow.
 */
static tn_tensor *input_of(int32_t owner, tn_dtype dtype, int64_t count)
{
    uint64_t seed = (uint64_t)owner + 1;
    if (dtype == TN_F16 || dtype == TN_BF16 || dtype == TN_F32 || dtype == TN_F64) {
        tn_tensor *x =
            tn_uniform(TN_SHAPE(count), seed, TN_OPTIONS(.device = cpu, .dtype = TN_F32));
        return tn_cast(tn_mul_scalar(tn_sub_scalar(x, TN_FLOAT(0.5)), TN_FLOAT(100)), dtype);
    }
    size_t bytes = (size_t)count * (size_t)tn_dtype_bits(dtype) / 8;
    unsigned char *data = malloc(bytes);
    CHECK(data != NULL);
    for (size_t i = 0; i < bytes; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        data[i] = (unsigned char)(seed >> 56);
    }
    tn_tensor *x =
        tn_from_bytes(data, bytes, TN_SHAPE(count), TN_OPTIONS(.device = cpu, .dtype = dtype));
    free(data);
    return x;
}

static tn_tensor *own_input(tn_dtype dtype, int64_t count)
{
    return tn_to_device(input_of(rank, dtype, count), device);
}

static tn_tensor *reduced(tn_reduce_op op, tn_dtype dtype, int64_t count)
{
    static tn_tensor *(*const combine[])(const tn_tensor *,
                                         const tn_tensor *) = {[TN_REDUCE_SUM] = tn_add,
                                                               [TN_REDUCE_PROD] = tn_mul,
                                                               [TN_REDUCE_MIN] = tn_minimum,
                                                               [TN_REDUCE_MAX] = tn_maximum};
    tn_dtype wide = dtype == TN_F16 || dtype == TN_BF16 ? TN_F32 : dtype;
    tn_tensor *total = tn_cast(input_of(0, dtype, count), wide);
    for (int32_t other = 1; other < rank_count; other++) {
        total = combine[op](total, tn_cast(input_of(other, dtype, count), wide));
    }
    return tn_cast(total, dtype);
}

static bool same_bytes(const tn_tensor *got, const tn_tensor *expected)
{
    CHECK(got && expected);
    size_t bytes = tn_tensor_bytes(expected);
    char *both = malloc(2 * bytes);
    CHECK(both && tn_to_bytes(got, both, bytes) == TN_OK);
    CHECK(tn_to_bytes(expected, both + bytes, bytes) == TN_OK);
    bool same = memcmp(both, both + bytes, bytes) == 0;
    free(both);
    return same;
}

static void check_reductions(tn_communicator *world, tn_reduce_op op, tn_dtype dtype, int64_t part)
{
    tn_scope *scope = tn_scope_begin();
    int64_t even = part * rank_count, odd = even - 1 + (even == 1);
    CHECK(same_bytes(tn_all_reduce(world, own_input(dtype, odd), op), reduced(op, dtype, odd)));
    CHECK(same_bytes(tn_reduce_scatter(world, own_input(dtype, even), op),
                     tn_slice(reduced(op, dtype, even), 0, rank * part, (rank + 1) * part, 1)));
    tn_scope_end(scope);
}

/* Each rank's NaN is in a place of its own, and the last place has none. */
static void check_nan(tn_communicator *world, tn_reduce_op op, tn_dtype dtype)
{
    float values[65] = {0};
    size_t bytes = ((size_t)rank_count + 1) * sizeof(float);
    values[rank] = NAN;
    tn_tensor *x = tn_from_bytes(values, bytes, TN_SHAPE(rank_count + 1),
                                 TN_OPTIONS(.device = cpu, .dtype = TN_F32));
    tn_tensor *got = tn_all_reduce(world, tn_to_device(tn_cast(x, dtype), device), op);
    CHECK(tn_to_bytes(tn_cast(tn_to_device(got, cpu), TN_F32), values, bytes) == TN_OK);
    for (int32_t i = 0; i <= rank_count; i++) {
        CHECK(i < rank_count ? isnan(values[i]) : values[i] == 0);
    }
}

static void check_moves(tn_communicator *world, int64_t count)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *own = own_input(TN_U8, count), *gathered = tn_all_gather(world, own);
    for (int32_t other = 0; other < rank_count; other++) {
        tn_tensor *theirs = input_of(other, TN_U8, count);
        CHECK(same_bytes(tn_slice(gathered, 0, other * count, (other + 1) * count, 1), theirs));
        CHECK(same_bytes(tn_broadcast(world, own, other), theirs));
        int32_t next = (other + 1) % rank_count;
        if (rank == other && rank != next) {
            CHECK(tn_send(world, own, next) == TN_OK);
        } else if (rank == next && rank != other) {
            CHECK(same_bytes(tn_receive(world, own, other), theirs));
        }
    }
    CHECK(tn_barrier(world, NULL) == TN_OK);
    tn_scope_end(scope);
}

static void check_program(tn_communicator *world)
{
    tn_graph *graph = tn_graph_new(device);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(5), TN_I32);
    CHECK(tn_graph_output(graph, tn_all_reduce(world, tn_add(x, x), TN_REDUCE_SUM)) == TN_OK);
    tn_program *program = tn_graph_compile(graph, NULL);
    const tn_tensor *input = own_input(TN_I32, 5);
    for (int64_t run = 1; run <= 3; run++, input = tn_add(input, own_input(TN_I32, 5))) {
        tn_tensor *sum = NULL;
        CHECK(tn_program_run(program, &input, 1, &sum, 1) == TN_OK);
        CHECK(same_bytes(sum, tn_mul_scalar(reduced(TN_REDUCE_SUM, TN_I32, 5), TN_INT(2 * run))));
    }
    tn_program_release(program);
    tn_graph_release(graph);
}

static void *reduce_often(void *communicator)
{
    for (int64_t part = 1; part <= 5; part++) {
        check_reductions(communicator, TN_REDUCE_SUM, TN_I32, part);
    }
    return NULL;
}

/* Two groups work at once, each in a thread, and their messages never mix. */
static void check_groups(tn_communicator *world)
{
    tn_communicator *second = tn_communicator_new(device, NULL);
    pthread_t thread;
    CHECK(second && pthread_create(&thread, NULL, reduce_often, second) == 0);
    for (int64_t part = 5; part >= 1; part--) {
        check_reductions(world, TN_REDUCE_MAX, TN_F32, part);
    }
    pthread_join(thread, NULL);
    tn_communicator_release(second);
}

int main(void)
{
    static const tn_dtype dtypes[] = {TN_F16, TN_BF16, TN_F32, TN_F64, TN_I8,  TN_U8,
                                      TN_I16, TN_U16,  TN_I32, TN_U32, TN_I64, TN_U64};
    enum { FLOATS = 4, PAST_A_BLOCK = (512 << 10) + 12 };
    tn_launch_info launch = launch_info();
    rank = launch.rank;
    rank_count = launch.rank_count;
    cpu = tn_runtime_device(tn_runtime_default(), "cpu");
    device = tn_runtime_device(tn_runtime_default(), NULL);
    tn_communicator *world = tn_communicator_new(device, NULL);
    tn_communicator_info info = {.size = sizeof info};
    CHECK(tn_communicator_describe(world, &info) == TN_OK && rank_count <= 64);
    CHECK(info.rank == rank && info.rank_count == rank_count);

    for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++) {
        for (tn_reduce_op op = TN_REDUCE_SUM; op < TN_REDUCE_MEAN; op++) {
            if (tn_device_held_dtype(device, dtypes[i]) != dtypes[i]) {
                continue;
            }
            check_reductions(world, op, dtypes[i], 259);
            if (i < FLOATS) {
                check_nan(world, op, dtypes[i]);
            }
        }
    }
    check_reductions(world, TN_REDUCE_SUM, TN_F32, 1);
    check_reductions(world, TN_REDUCE_SUM, TN_F32, PAST_A_BLOCK / sizeof(float));
    check_moves(world, 1);
    check_moves(world, PAST_A_BLOCK);
    check_groups(world);
    check_program(world);
    printf("rank %d: %s, %s\n", rank, tn_device_name(device), info.engine);
    tn_communicator_release(world);
    return 0;
}
