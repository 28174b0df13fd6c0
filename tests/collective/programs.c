/* Collectives in recorded programs. */
#include "ranks.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RUNS = 4 };

static tn_program *compile(tn_graph *graph)
{
    tn_program *program = tn_graph_compile(graph, NULL);
    tn_graph_release(graph);
    hold(program);
    return program;
}

static tn_tensor *pair_of(const rank *self, float first)
{
    return tensor_of(self, TN_F32, TN_SHAPE(2), VALUES(first, 1));
}

/* Seven calls that move elements on each of two ranks, and two that move none. One is dead, two are
 * equal, one has a constant, and the last one's result is needed first. */
static tn_program *record_temptations(const rank *self)
{
    tn_communicator *world = self->world;
    tn_graph *graph = tn_graph_new(self->device);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(2), TN_F32);
    hold(tn_all_reduce(world, x, TN_REDUCE_PROD));
    tn_tensor *twice = tn_add(x, x);
    tn_tensor *sums[] = {tn_all_reduce(world, twice, TN_REDUCE_SUM),
                         tn_all_reduce(world, twice, TN_REDUCE_SUM)};
    hold_ok(tn_barrier(world, graph));
    tn_tensor *nothing = tn_all_reduce(world, tn_slice(x, 0, 0, 0, 1), TN_REDUCE_MEAN);
    tn_tensor *constant = tn_graph_local(graph, pair_of(self, (float)self->number + 5));
    tn_tensor *from_last = tn_broadcast(world, constant, 1);
    tn_tensor *passed = self->number == 0 ? x : tn_receive(world, x, 0);
    hold(self->number != 0 || tn_send(world, tn_neg(x), 1) == TN_OK);
    tn_tensor *part = tn_reduce_scatter(world, x, TN_REDUCE_MEAN);
    tn_tensor *all = tn_all_gather(world, tn_flip(x, TN_ALL_AXES));
    hold_ok(tn_graph_output(graph, tn_neg(all)));
    hold_ok(tn_graph_output(graph, tn_add(tn_add(sums[0], sums[1]), from_last)));
    hold_ok(tn_graph_output(graph, passed));
    hold_ok(tn_graph_output(graph, tn_concat((const tn_tensor *[]){nothing, part}, 2, 0)));
    return compile(graph);
}

static void run_temptations(rank *self)
{
    tn_program *program = record_temptations(self);
    tn_communicator_release(self->world); /* the program keeps it */
    self->world = NULL;
    for (int run = 0; run < RUNS; run++) {
        float a = (float)run, b = a + 1;
        const tn_tensor *x = pair_of(self, self->number ? b : a);
        tn_tensor *out[4];
        hold_ok(tn_program_run(program, &x, 1, out, 4));
        hold(has_values(out[0], TN_SHAPE(4), VALUES(-1, -a, -1, -b)));
        hold(has_values(out[1], TN_SHAPE(2), VALUES(4 * (a + b) + 6, 9)));
        hold(has_values(out[2], TN_SHAPE(2), self->number ? VALUES(-a, -1) : VALUES(a, 1)));
        hold(has_values(out[3], TN_SHAPE(1), VALUES(self->number ? 1 : (a + b) / 2)));
    }
    char *text = tn_program_to_string(program);
    bool shows_them = strstr(text, ": collective on ") && strstr(text, "reduction=prod)") &&
                      strstr(text, "\n  barrier()\n") && strstr(text, "root=1)") &&
                      strstr(text, self->number ? " = receive(" : "\n  send(");
    free(text);
    tn_program_release(program);
    hold(shows_them);
}

static void expect_counts(const char *device, const char *keys, int messages)
{
    call_counts *counts = counts_on(device);
    counts->messages = counts->payloads = 0;
    ranks_run(device, keys, 2, run_temptations);
    assert_int_equal(counts->payloads, 2 * RUNS * 7);
    assert_int_equal(counts->messages, 2 * messages);
}

TEST(each_call_runs_once_in_every_run)
{
    const char *devices[] = {"cpu", "npu", "half", "capturing"};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        expect_counts(devices[i], "", RUNS * 9);
    }
    expect_counts("npu", "isolate = npu", RUNS * 9);
}

TEST(calls_on_the_device_are_compared_in_the_first_run_alone)
{
    expect_counts("quad", "", 8 + RUNS);
}

TEST(layers_see_each_call_and_repeat_none)
{
    char keys[1024], trace[1 << 16] = "";
    const char *path = sandbox_path("trace.json");
    snprintf(keys, sizeof keys, "layers = trace, verify\nlog = error\ntrace_file = %s", path);
    expect_counts("npu", keys, RUNS * 9);
    FILE *file = fopen(path, "re");
    require(file && fread(trace, 1, sizeof trace - 1, file) > 0);
    fclose(file);
    assert_contains(trace, "\"name\":\"all_reduce\"");
    assert_contains(trace, "\"name\":\"barrier\"");
}

/* The ranks' groups want the two results in opposite orders, and the first call's input is ready
 * last. */
static void keep_order(rank *self)
{
    tn_graph *graph = tn_graph_new(self->device);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(2), TN_F32);
    tn_tensor *twice = tn_add(x, x);
    tn_tensor *sum = tn_all_reduce(self->world, self->number ? twice : x, TN_REDUCE_SUM);
    tn_tensor *most = tn_all_reduce(self->world, x, TN_REDUCE_MAX);
    hold_ok(tn_graph_output(graph, sum));
    hold_ok(tn_graph_output(graph, tn_add(most, twice)));
    tn_program *program = compile(graph);
    const tn_tensor *input = pair_of(self, 3);
    tn_tensor *out[2];
    tn_status status = tn_program_run(program, &input, 1, out, 2);
    tn_program_release(program);
    hold(status == TN_OK && has_values(out[0], TN_SHAPE(2), VALUES(9, 3)) &&
         has_values(out[1], TN_SHAPE(2), VALUES(9, 3)));
}

TEST(grouping_keeps_their_order)
{
    ranks_run("npu", "", 2, keep_order);
    ranks_run("quad", "", 2, keep_order);
}

/* The gradient of sum(w * x) is x, so each step takes the mean of the ranks' x from w. */
static void train(rank *self)
{
    tn_device *twin = tn_device_autodiff(self->device);
    tn_tensor *weights = tn_to_device(pair_of(self, 10), twin);
    tn_graph *graph = tn_graph_new(twin);
    tn_tensor *state = tn_graph_state(graph, weights);
    tn_tensor *w = tn_require_grad(state);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(2), TN_F32);
    tn_gradients *gradients = tn_backward(tn_sum(tn_mul(w, x), TN_ALL_AXES, false));
    tn_tensor *mean = tn_all_reduce(self->world, tn_grad(gradients, w), TN_REDUCE_MEAN);
    tn_gradients_release(gradients);
    hold_ok(tn_assign(state, tn_sub(state, tn_to_device(mean, twin))));
    hold_ok(tn_assign(state, tn_broadcast(self->world, state, 1)));
    tn_program *program = compile(graph);
    const tn_tensor *input = pair_of(self, 1 + 2 * (float)self->number);
    for (int run = 0; run < RUNS; run++) {
        hold_ok(tn_program_run(program, &input, 1, NULL, 0));
    }
    tn_program_release(program);
    hold(has_values(weights, TN_SHAPE(2), VALUES(10 - 2 * RUNS, 1 - RUNS)));
}

TEST(a_training_step_averages_its_gradients)
{
    ranks_run("cpu", "", 2, train);
    ranks_run("quad", "", 2, train);
}

static tn_program *record_sum(const rank *self, int64_t count)
{
    tn_graph *graph = tn_graph_new(self->device);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(count), TN_F32);
    hold_ok(tn_graph_output(graph, tn_all_reduce(self->world, x, TN_REDUCE_SUM)));
    return compile(graph);
}

static void go_wrong(rank *self)
{
    bool is_odd = self->number == 1;
    const tn_tensor *pair = pair_of(self, 2), *one = tn_slice(pair, 0, 0, 1, 1);
    tn_program *differs = record_sum(self, is_odd ? 1 : 2), *same = record_sum(self, 2);
    tn_tensor *sum = NULL;
    for (int run = 0; run < 2; run++) {
        hold_error(tn_program_run(differs, is_odd ? &one : &pair, 1, &sum, 1), TN_ERR_PEER,
                   "rank 1 calls all_reduce(f32 [1], reduction=sum)");
    }
    hold_error(tn_program_run(same, is_odd ? &one : &pair, 1, &sum, 1),
               is_odd ? TN_ERR_SHAPE : TN_ERR_PEER, "input 1: expected f32 [2], as recorded");
    for (int run = 0; run < 2; run++) { /* beside an eager call, it goes on comparing */
        hold(is_odd ? tn_program_run(same, &pair, 1, &sum, 1) == TN_OK
                    : (sum = tn_all_reduce(self->world, pair, TN_REDUCE_SUM)) != NULL);
        hold(has_values(sum, TN_SHAPE(2), VALUES(4, 2)));
    }
    tn_program_release(differs);
    tn_program_release(same);
}

TEST(programs_that_differ_or_fail_tell_every_rank)
{
    ranks_run("quad", "", 2, go_wrong);
}

static tn_program *contested;

/* Rank 1 takes rank 0's program and communicator while that one waits for it. */
static void intrude(rank *self)
{
    static _Atomic(tn_communicator *) theirs;
    call_counts *counts = counts_on("cpu");
    const tn_tensor *pair = pair_of(self, 2);
    tn_tensor *sum = NULL;
    if (self->number == 0) {
        contested = record_sum(self, 2);
        theirs = self->world;
        hold_ok(tn_program_run(contested, &pair, 1, &sum, 1));
        tn_program_release(contested);
    } else {
        while (counts->messages == 0) {
            sched_yield();
        }
        hold_error(tn_program_run(contested, &pair, 1, &sum, 1), TN_ERR_INVALID_ARGUMENT,
                   "the program has collectives, and another thread is running it");
        hold_error(tn_barrier(theirs, NULL), TN_ERR_INVALID_ARGUMENT, "another thread is using");
        sum = tn_all_reduce(self->world, pair, TN_REDUCE_SUM);
    }
    hold(has_values(sum, TN_SHAPE(2), VALUES(4, 2)));
}

TEST(a_second_thread_is_refused)
{
    counts_on("cpu")->messages = 0;
    ranks_run("cpu", "", 2, intrude);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_call_runs_once_in_every_run),
        cmocka_unit_test(calls_on_the_device_are_compared_in_the_first_run_alone),
        cmocka_unit_test(layers_see_each_call_and_repeat_none),
        cmocka_unit_test(grouping_keeps_their_order),
        cmocka_unit_test(a_training_step_averages_its_gradients),
        cmocka_unit_test(programs_that_differ_or_fail_tell_every_rank),
        cmocka_unit_test(a_second_thread_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
