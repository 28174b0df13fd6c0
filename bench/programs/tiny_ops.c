/* Repeats a tiny op, in threads that each have their own tensors, and prints the seconds
 * that it took. */
#include "console.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <tenon/tenon.h>

enum { MAX_THREADS = 64 };

typedef struct operands {
    tn_tensor *one, *other, *cell, *square, *row;
} operands;

/* Each op has a loop of its own, so that the loop adds as little as it can. */
static void repeat_add(operands x, int64_t calls)
{
    for (int64_t i = 0; i < calls; i++) {
        tn_release(tn_add(x.one, x.other));
    }
}

static void repeat_mul_scalar(operands x, int64_t calls)
{
    for (int64_t i = 0; i < calls; i++) {
        tn_release(tn_mul_scalar(x.one, TN_FLOAT(2)));
    }
}

static void repeat_add_row(operands x, int64_t calls)
{
    for (int64_t i = 0; i < calls; i++) {
        tn_release(tn_add(x.square, x.row));
    }
}

static void repeat_transpose(operands x, int64_t calls)
{
    for (int64_t i = 0; i < calls; i++) {
        tn_release(tn_transpose(x.cell, 0, 1));
    }
}

static void repeat_reshape(operands x, int64_t calls)
{
    for (int64_t i = 0; i < calls; i++) {
        tn_release(tn_reshape(x.square, TN_SHAPE(2, 8)));
    }
}

static void repeat_slice(operands x, int64_t calls)
{
    for (int64_t i = 0; i < calls; i++) {
        tn_release(tn_slice(x.square, 0, 1, 3, 1));
    }
}

typedef struct job {
    void (*repeat)(operands x, int64_t calls);
    int64_t calls;
} job;

/* Its `repeat` is NULL if no op has that name. */
static job job_named(const char *name)
{
    static const struct {
        const char *name;
        void (*repeat)(operands x, int64_t calls);
    } ops[] = {{"add", repeat_add},         {"mul_scalar", repeat_mul_scalar},
               {"add_row", repeat_add_row}, {"transpose", repeat_transpose},
               {"reshape", repeat_reshape}, {"slice", repeat_slice}};
    for (size_t i = 0; i < sizeof ops / sizeof ops[0]; i++) {
        if (strcmp(name, ops[i].name) == 0) {
            return (job){.repeat = ops[i].repeat};
        }
    }
    return (job){0};
}

static tn_tensor *ones(tn_shape shape)
{
    return tn_ones(shape, TN_OPTIONS(.dtype = TN_F32));
}

static bool run(const job *task)
{
    operands x = {ones(TN_SHAPE(1)), ones(TN_SHAPE(1)), ones(TN_SHAPE(1, 1)), ones(TN_SHAPE(4, 4)),
                  ones(TN_SHAPE(4))};
    task->repeat(x, task->calls);
    tn_release(x.one);
    tn_release(x.other);
    tn_release(x.cell);
    tn_release(x.square);
    tn_release(x.row);
    return tn_last_status() == TN_OK;
}

/* Returns NULL after a failure. */
static void *work(void *argument)
{
    if (run(argument)) {
        return argument;
    }
    fprintf(stderr, "tiny_ops: %s\n", tn_last_error());
    return NULL;
}

int main(int argc, char **argv)
{
    job task = job_named(argc > 1 ? argv[1] : "");
    int64_t count = 0;
    if (argc != 4 || !task.repeat || !console_count("tiny_ops", "CALLS", argv[2], &task.calls) ||
        !console_count("tiny_ops", "THREADS", argv[3], &count) || count > MAX_THREADS) {
        fprintf(stderr,
                "Usage: tiny_ops add|mul_scalar|add_row|transpose|reshape|slice CALLS THREADS (up "
                "to %d)\n",
                MAX_THREADS);
        return 2;
    }
    if (!work(&(job){task.repeat, 1})) { /* opens the device before the clock starts */
        return 1;
    }

    pthread_t threads[MAX_THREADS];
    int64_t started = 0, succeeded = 0;
    double began = console_seconds();
    while (started < count && pthread_create(&threads[started], NULL, work, &task) == 0) {
        started++;
    }
    for (int64_t i = 0; i < started; i++) {
        void *result = NULL;
        succeeded += pthread_join(threads[i], &result) == 0 && result != NULL;
    }
    printf("%.9f\n", console_seconds() - began);
    return succeeded == count ? 0 : 1;
}
