/* Eager collectives. `tenon check` tries every dtype and reduction; these are the shapes, the odd
 * tensors and the failures. */
#include "ranks.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Rank r has [[r, 10 + r], [20 + r, 30 + r], [40 + r, 50 + r]], as a transposed view. */
static tn_tensor *own_matrix(const rank *self)
{
    float r = (float)self->number;
    return tn_transpose(
        tensor_of(self, TN_F32, TN_SHAPE(2, 3), VALUES(r, 20 + r, 40 + r, 10 + r, 30 + r, 50 + r)),
        0, 1);
}

static tn_tensor *own_number(const rank *self, tn_dtype dtype)
{
    return tensor_of(self, dtype, (tn_shape){0}, VALUES((float)self->number));
}

static void all_seven(rank *self)
{
    tn_communicator *world = self->world;
    tn_tensor *x = own_matrix(self);
    float r = (float)self->number;
    hold(has_values(tn_all_reduce(world, x, TN_REDUCE_SUM), TN_SHAPE(3, 2),
                    VALUES(3, 33, 63, 93, 123, 153)));
    hold(has_values(tn_reduce_scatter(world, x, TN_REDUCE_MEAN), TN_SHAPE(1, 2),
                    VALUES(20 * r + 1, 20 * r + 11)));
    hold(has_values(tn_all_gather(world, tn_slice(x, 0, 2, 3, 1)), TN_SHAPE(3, 2),
                    VALUES(40, 50, 41, 51, 42, 52)));
    hold(has_values(tn_all_gather(world, own_number(self, TN_F32)), TN_SHAPE(3), VALUES(0, 1, 2)));
    tn_tensor *like =
        tn_phantom(TN_SHAPE(3, 2), TN_OPTIONS(.device = self->device, .dtype = TN_F32));
    const float *of_last = VALUES(2, 12, 22, 32, 42, 52);
    hold(has_values(tn_broadcast(world, r == 2 ? x : like, 2), TN_SHAPE(3, 2), of_last));
    hold(r != 2 || tn_send(world, x, 0) == TN_OK);
    hold(r != 0 || has_values(tn_receive(world, like, 2), TN_SHAPE(3, 2), of_last));
    hold_ok(tn_barrier(world, NULL));
    hold(has_values(x, TN_SHAPE(3, 2), VALUES(r, 10 + r, 20 + r, 30 + r, 40 + r, 50 + r)));
}

TEST(views_and_scalars_travel_on_every_kind_of_device)
{
    const char *devices[] = {"cpu", "quad", "npu"};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        ranks_run(devices[i], "", 3, all_seven);
    }
    ranks_run("npu", "isolate = npu", 3, all_seven);
}

static void on_a_further_stream(rank *self)
{
    tn_device *first = tn_device_first_stream(self->device);
    tn_tensor *x = tn_to_device(own_number(self, TN_F32), first);
    hold(first != self->device);
    hold_error(!tn_all_gather(self->world, x), TN_ERR_DEVICE_MISMATCH, "tn_to_device");
    tn_tensor *all = tn_all_gather(self->world, tn_to_device(x, self->device));
    hold(tn_tensor_device(all) == self->device);
    hold(has_values(tn_to_device(all, first), TN_SHAPE(2), VALUES(0, 1)));
}

TEST(the_device_may_be_a_stream_view)
{
    ranks_run("cpu/", "", 2, on_a_further_stream);
}

static void odd_tensors(rank *self)
{
    tn_communicator *world = self->world;
    tn_tensor *empty = tensor_of(self, TN_F32, TN_SHAPE(2, 0), VALUES(0));
    hold(has_values(tn_all_gather(world, empty), TN_SHAPE(4, 0), VALUES(0)));
    hold(has_values(tn_reduce_scatter(world, empty, TN_REDUCE_MEAN), TN_SHAPE(1, 0), VALUES(0)));
    hold(has_values(
        tn_all_reduce(world, tensor_of(self, TN_I16, TN_SHAPE(1), VALUES(20000)), TN_REDUCE_SUM),
        TN_SHAPE(1), VALUES(40000 - 65536)));
    tn_tensor *flag = own_number(self, TN_BOOL);
    hold(has_values(tn_all_reduce(world, flag, TN_REDUCE_MAX), (tn_shape){0}, VALUES(1)));
    hold_error(!tn_all_reduce(world, flag, TN_REDUCE_SUM), TN_ERR_UNSUPPORTED_DTYPE,
               "all_reduce: the sum takes ints and floats of 16 bits or more, got bool");
    hold_error(!tn_all_reduce(world, own_number(self, TN_I32), TN_REDUCE_MEAN),
               TN_ERR_UNSUPPORTED_DTYPE, "the mean takes floats");
    hold_error(!tn_all_reduce(world, own_number(self, TN_F16), TN_REDUCE_SUM),
               TN_ERR_UNSUPPORTED_DTYPE, "it does not reduce f16");
    tn_tensor *packed = tensor_of(self, TN_F4E2M1, TN_SHAPE(3), VALUES((float)self->number, 2, 3));
    hold(has_values(tn_broadcast(world, packed, 1), TN_SHAPE(3), VALUES(1, 2, 3)));
    hold_error(!tn_all_gather(world, packed), TN_ERR_SHAPE, "elements that fill whole bytes");
    tn_tensor *row = tn_ones(TN_SHAPE(1, 32), TN_OPTIONS(.device = self->device));
    hold_error(!tn_broadcast(world, tn_quantize(row, TN_SCHEME_Q8, 32), 0),
               TN_ERR_UNSUPPORTED_DTYPE, "got a quantized one");
    tn_tensor *on_twin = tn_to_device(row, tn_device_autodiff(self->device));
    hold(tn_tensor_device(tn_all_gather(world, on_twin)) == tn_tensor_device(on_twin));
    hold_error(!tn_all_gather(world, tn_require_grad(on_twin)), TN_ERR_INVALID_ARGUMENT,
               "tn_detach");
    hold_error(!tn_reduce_scatter(world, row, TN_REDUCE_SUM), TN_ERR_SHAPE,
               "an axis 0 that the 2 ranks divide, got shape [1, 32]");
    hold_error(!tn_all_gather(world, tn_broadcast_to(flag, TN_SHAPE(INT64_MAX / 2 + 1))),
               TN_ERR_SHAPE, "more than 64 bits can count");
    hold_error(tn_send(world, row, self->number), TN_ERR_INVALID_ARGUMENT, "got this one");
    hold_error(!tn_receive(world, row, 2), TN_ERR_INVALID_ARGUMENT, "a peer from 0 to 1, got 2");
    hold_error(!tn_broadcast(world, row, -1), TN_ERR_INVALID_ARGUMENT, "a root from 0 to 1");
    hold_ok(tn_barrier(world, NULL));
}

TEST(each_odd_tensor_works_or_is_refused)
{
    ranks_run("cpu", "", 2, odd_tensors);
    ranks_run("quad", "", 2, odd_tensors);
}

static void narrowed(rank *self)
{
    tn_tensor *mean = tn_all_reduce(self->world, own_number(self, TN_F32), TN_REDUCE_MEAN);
    hold(tn_tensor_dtype(mean) == TN_F32 && has_values(mean, (tn_shape){0}, VALUES(0.5F)));
    hold_error(
        !tn_all_gather(self->world, tn_reshape(mean, self->number ? TN_SHAPE(1) : TN_SHAPE(1, 1))),
        TN_ERR_PEER, "all_gather(f32 held as bf16 [1])");
}

TEST(narrowed_tensors_stay_narrowed)
{
    ranks_run("half", "", 2, narrowed);
}

static void still_works(const rank *self)
{
    hold(has_values(tn_all_reduce(self->world, own_number(self, TN_F32), TN_REDUCE_MAX),
                    (tn_shape){0}, VALUES((float)self->count - 1)));
}

static void disagree(rank *self)
{
    tn_communicator *world = self->world;
    bool is_odd = self->number == 1;
    tn_tensor *x = own_matrix(self);
    hold_error(!(is_odd ? tn_all_gather(world, x) : tn_all_reduce(world, x, TN_REDUCE_SUM)),
               TN_ERR_PEER,
               is_odd ? "rank 1 calls all_gather(f32 [3, 2]), but rank 0 calls all_reduce(f32 [3, "
                        "2], reduction=sum)"
                      : "reduction=sum), but rank 1 calls all_gather(f32 [3, 2])");
    hold_error(!tn_all_reduce(world, x, is_odd ? TN_REDUCE_MEAN : TN_REDUCE_SUM), TN_ERR_PEER,
               "reduction=mean");
    hold_error(!tn_broadcast(world, x, is_odd), TN_ERR_PEER, "root=1");
    hold_error(!tn_all_gather(world, is_odd ? tn_cast(x, TN_I32) : x), TN_ERR_PEER, "(i32 [3, 2])");
    hold_error(!tn_all_gather(world, is_odd ? tn_transpose(x, 0, 1) : x), TN_ERR_PEER, "[2, 3]");
    hold_error(!tn_all_gather(world, is_odd ? tn_slice(x, 0, 0, 0, 1) : x), TN_ERR_PEER, "[0, 2]");
    hold_error(is_odd ? tn_barrier(world, NULL) != TN_OK : !tn_all_gather(world, x), TN_ERR_PEER,
               "rank 1 calls barrier");
    if (self->number < 2) {
        hold_error(tn_send(world, x, !is_odd), TN_ERR_PEER,
                   "rank 1 calls send(f32 [3, 2], peer=0)");
        hold_error(!tn_receive(world, x, !is_odd), TN_ERR_PEER, "rank 0 calls receive");
        hold_error(is_odd ? !tn_receive(world, tn_cast(x, TN_F64), 0)
                          : tn_send(world, x, 1) != TN_OK,
                   TN_ERR_PEER, "receive(f64");
    }
    if (self->count == 2) {
        hold_error(is_odd ? !tn_all_gather(world, x) : tn_send(world, x, 1) != TN_OK, TN_ERR_PEER,
                   "rank 0 calls send");
    }
    still_works(self);
}

TEST(ranks_that_disagree_are_all_told_how)
{
    ranks_run("cpu", "", 3, disagree);
    ranks_run("quad", "", 2, disagree);
}

static void refuse_on_one(rank *self)
{
    tn_tensor *x = own_matrix(self);
    tn_runtime *runtime = tn_backend_runtime(tn_device_backend(self->device));
    const struct {
        const tn_tensor *x;
        tn_status status;
        const char *part;
    } rows[] = {
        {NULL, TN_ERR_INVALID_ARGUMENT, "NULL"},
        {tn_to_device(x, tn_runtime_device(runtime, "cpu")), TN_ERR_BACKEND_MISMATCH, "got cpu"},
        {tn_phantom(TN_SHAPE(3, 2), TN_OPTIONS(.device = self->device)), TN_ERR_PHANTOM, "phantom"},
        {tn_broadcast_to(own_number(self, TN_F32), TN_SHAPE(1LL << 58)), TN_ERR_OUT_OF_MEMORY, ""},
    };
    hold_ok(tn_device_set_memory_limit(self->device, 1 << 20));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        bool is_wrong = self->number == 1;
        hold_error(!tn_all_reduce(self->world, is_wrong ? rows[i].x : x, TN_REDUCE_SUM),
                   is_wrong ? rows[i].status : TN_ERR_PEER, rows[i].part);
        hold(is_wrong || is_last_error(TN_ERR_PEER, "rank 1 did not make its all_reduce: "));
    }
    still_works(self);
}

TEST(a_bad_argument_on_one_rank_reaches_the_others)
{
    ranks_run("quad", "", 3, refuse_on_one);
}

static void wait_in_vain(rank *self)
{
    if (self->number == 0) {
        hold_error(tn_barrier(self->world, NULL), TN_ERR_PEER,
                   "barrier: engine threads: a rank did not come within 1 s");
        hold_error(tn_barrier(self->world, NULL), TN_ERR_PEER,
                   "is broken by an earlier failure (engine threads: a rank did not come");
    }
}

static void cut_cable(rank *self)
{
    hold_error(!tn_all_gather(self->world, own_matrix(self)), TN_ERR_IO, "the cable is cut");
    hold_error(tn_barrier(self->world, NULL), TN_ERR_IO, "the communicator is broken");
}

TEST(a_failure_of_the_engine_breaks_the_communicator)
{
    int before = counts_on("cpu")->broken_leaves;
    ranks_run("cpu", "collective_timeout = 1", 2, wait_in_vain);
    setenv("THREADS_FAULT", "cable", 1);
    ranks_run("cpu", "", 2, cut_cable);
    unsetenv("THREADS_FAULT");
    assert_int_equal(counts_on("cpu")->broken_leaves - before, 3);
}

static void repeat(rank *self)
{
    tn_tensor *x = tn_ones(TN_SHAPE(1 << 16), TN_OPTIONS(.device = self->device));
    tn_memory_stats stats[2] = {{.size = sizeof *stats}, {.size = sizeof *stats}};
    for (int i = 0; i < 6; i++) {
        tn_tensor *sum = tn_all_reduce(self->world, x, TN_REDUCE_SUM);
        hold(sum);
        tn_release(sum);
        hold_ok(tn_device_memory_stats(self->device, &stats[i > 0]));
    }
    hold(stats[1].peak == stats[0].peak && stats[1].peak < 3 * tn_tensor_bytes(x));
    hold(stats[1].allocations == stats[0].allocations);
}

TEST(host_memory_is_reduced_where_it_lies)
{
    ranks_run("cpu", "", 1, repeat);
}

TEST(a_forked_child_has_no_part_in_it)
{
    tn_runtime *runtime = ranks_runtime("");
    tn_communicator *world = tn_communicator_new(tn_runtime_device(runtime, "quad"), NULL);
    pid_t child = fork();
    if (child == 0) {
        _exit(tn_barrier(world, NULL) == TN_OK ||
              !is_last_error(TN_ERR_INVALID_ARGUMENT, "forked"));
    }
    int status = -1;
    require(waitpid(child, &status, 0) == child && status == 0);
    tn_runtime_release(runtime); /* the communicator keeps it */
    assert_ok(tn_barrier(world, NULL));
    tn_communicator_release(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_and_scalars_travel_on_every_kind_of_device),
        cmocka_unit_test(the_device_may_be_a_stream_view),
        cmocka_unit_test(each_odd_tensor_works_or_is_refused),
        cmocka_unit_test(narrowed_tensors_stay_narrowed),
        cmocka_unit_test(ranks_that_disagree_are_all_told_how),
        cmocka_unit_test(a_bad_argument_on_one_rank_reaches_the_others),
        cmocka_unit_test(a_failure_of_the_engine_breaks_the_communicator),
        cmocka_unit_test(host_memory_is_reduced_where_it_lies),
        cmocka_unit_test(a_forked_child_has_no_part_in_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
