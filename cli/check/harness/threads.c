#include "check/harness/threads.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 4, ROUNDS = 6 };

typedef struct thread_job {
    pthread_t thread;
    pthread_rwlock_t *gate;
    thread_fn work;
    void *context;
    int number;
    tn_status status;
    char error[512];
} thread_job;

static void *run_job(void *argument)
{
    thread_job *self = argument;
    pthread_rwlock_rdlock(self->gate);
    pthread_rwlock_unlock(self->gate);
    self->status = self->work(self->context, self->number);
    snprintf(self->error, sizeof self->error, "%s", tn_last_error());
    return NULL;
}

tn_status threads_run(thread_fn work, void *context)
{
    thread_job jobs[THREADS];
    pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
    tn_status status = TN_OK;
    int started = 0;

    pthread_rwlock_wrlock(&gate);
    for (; started < THREADS; started++) {
        jobs[started] =
            (thread_job){.gate = &gate, .work = work, .context = context, .number = started};
        int error = pthread_create(&jobs[started].thread, NULL, run_job, &jobs[started]);
        if (error) {
            status = tn_set_error(TN_ERR_IO, "cannot start a thread: %s", strerror(error));
            break;
        }
    }
    pthread_rwlock_unlock(&gate);

    for (int i = 0; i < started; i++) {
        pthread_join(jobs[i].thread, NULL);
        if (status == TN_OK && jobs[i].status != TN_OK) {
            status =
                tn_set_error(jobs[i].status, "on one of %d threads: %s", THREADS, jobs[i].error);
        }
    }
    return status;
}

typedef struct shared_case {
    case_fn run;
    const device_pair *pair;
    const check_case *c;
    rng randoms[THREADS];
} shared_case;

static tn_status run_rounds(void *context, int thread)
{
    shared_case *self = context;
    tn_status status = TN_OK;
    for (int round = 0; round < ROUNDS && status == TN_OK; round++) {
        tn_scope *scope = tn_scope_begin();
        status = scope ? self->run(self->pair, self->c, &self->randoms[thread]) : tn_last_status();
        tn_scope_end(scope);
    }
    return status;
}

tn_status run_on_threads(case_fn run, const device_pair *pair, const check_case *c, rng *random)
{
    shared_case shared = {.run = run, .pair = pair, .c = c};
    for (int i = 0; i < THREADS; i++) {
        shared.randoms[i].state = rng_bits(random);
    }
    return threads_run(run_rounds, &shared);
}
