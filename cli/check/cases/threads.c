#include "check/cases/threads.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 4, ROUNDS = 6 };

typedef struct thread_job {
    pthread_t thread;
    pthread_rwlock_t *gate;
    case_fn run;
    const device_pair *pair;
    const check_case *c;
    rng random;
    tn_status status;
    char error[512];
} thread_job;

static void *run_rounds(void *argument)
{
    thread_job *self = argument;
    pthread_rwlock_rdlock(self->gate);
    pthread_rwlock_unlock(self->gate);
    for (int round = 0; round < ROUNDS && self->status == TN_OK; round++) {
        tn_scope *scope = tn_scope_begin();
        self->status = scope ? self->run(self->pair, self->c, &self->random) : tn_last_status();
        snprintf(self->error, sizeof self->error, "%s", tn_last_error());
        tn_scope_end(scope);
    }
    return NULL;
}

tn_status run_on_threads(case_fn run, const device_pair *pair, const check_case *c, rng *random)
{
    thread_job jobs[THREADS];
    pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
    tn_status status = TN_OK;
    int started = 0;

    pthread_rwlock_wrlock(&gate);
    for (; started < THREADS; started++) {
        jobs[started] = (thread_job){.gate = &gate, .run = run, .pair = pair, .c = c};
        jobs[started].random.state = rng_bits(random);
        int error = pthread_create(&jobs[started].thread, NULL, run_rounds, &jobs[started]);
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
