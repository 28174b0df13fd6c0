/* Repeats an op on one element, in threads that each have their own tensor, and prints the seconds
 * that it took. */
#include "console.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <tenon/tenon.h>

enum { MAX_THREADS = 64 };

typedef struct job {
    bool transpose;
    int64_t calls;
} job;

static bool repeat_add(int64_t calls)
{
    tn_tensor *a = tn_ones(TN_SHAPE(1), TN_OPTIONS(.dtype = TN_F32));
    tn_tensor *b = tn_ones_like(a);
    for (int64_t i = 0; i < calls; i++) {
        tn_release(tn_add(a, b));
    }
    tn_release(a);
    tn_release(b);
    return tn_last_status() == TN_OK;
}

static bool repeat_transpose(int64_t calls)
{
    tn_tensor *x = tn_ones(TN_SHAPE(1, 1), TN_OPTIONS(.dtype = TN_F32));
    for (int64_t i = 0; i < calls; i++) {
        tn_release(tn_transpose(x, 0, 1));
    }
    tn_release(x);
    return tn_last_status() == TN_OK;
}

/* Returns NULL after a failure. */
static void *work(void *argument)
{
    const job *task = argument;
    if (task->transpose ? repeat_transpose(task->calls) : repeat_add(task->calls)) {
        return argument;
    }
    fprintf(stderr, "tiny_ops: %s\n", tn_last_error());
    return NULL;
}

int main(int argc, char **argv)
{
    job task = {.transpose = argc > 1 && strcmp(argv[1], "transpose") == 0};
    int64_t count = 0;
    if (argc != 4 || (!task.transpose && strcmp(argv[1], "add") != 0) ||
        !console_count("tiny_ops", "CALLS", argv[2], &task.calls) ||
        !console_count("tiny_ops", "THREADS", argv[3], &count) || count > MAX_THREADS) {
        fprintf(stderr, "Usage: tiny_ops add|transpose CALLS THREADS (up to %d)\n", MAX_THREADS);
        return 2;
    }
    if (!work(&(job){.calls = 1})) { /* opens the device before the clock starts */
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
