#include "support/threads.h"
#include "support/expect.h"

#include <pthread.h>
#include <stdio.h>

enum { MOST_THREADS = 16 };

typedef struct worker {
    pthread_t thread;
    pthread_barrier_t *start;
    thread_work work;
    void *context;
    int number;
    bool succeeded;
    char error[512];
} worker;

static void *run_worker(void *argument)
{
    worker *self = argument;
    pthread_barrier_wait(self->start);
    self->succeeded = self->work(self->number, self->context);
    snprintf(self->error, sizeof self->error, "%s", tn_last_error());
    return NULL;
}

void expect_on_threads(int count, thread_work work, void *context, const char *file, int line)
{
    worker workers[MOST_THREADS];
    pthread_barrier_t start;
    require(count <= MOST_THREADS && pthread_barrier_init(&start, NULL, (unsigned)count) == 0);
    for (int i = 0; i < count; i++) {
        workers[i] = (worker){.start = &start, .work = work, .context = context, .number = i};
        require(pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]) == 0);
    }
    for (int i = 0; i < count; i++) {
        require(pthread_join(workers[i].thread, NULL) == 0);
    }
    pthread_barrier_destroy(&start);
    for (int i = 0; i < count; i++) {
        if (!workers[i].succeeded) {
            fail_test(file, line, "thread %d failed; its last error is '%s'", i, workers[i].error);
        }
    }
}
