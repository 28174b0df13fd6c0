#include "check/cases/cases.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 4, ROUNDS = 6 };

typedef struct racer {
    pthread_t thread;
    pthread_rwlock_t *gate;
    case_fn run;
    const rig *rig;
    const check_case *c;
    dice dice;
    tn_status status;
    char error[512];
} racer;

static void *race(void *argument)
{
    racer *self = argument;
    pthread_rwlock_rdlock(self->gate);
    pthread_rwlock_unlock(self->gate);
    for (int round = 0; round < ROUNDS && self->status == TN_OK; round++) {
        tn_scope *scope = tn_scope_begin();
        self->status = scope ? self->run(self->rig, self->c, &self->dice) : tn_last_status();
        snprintf(self->error, sizeof self->error, "%s", tn_last_error());
        tn_scope_end(scope);
    }
    return NULL;
}

tn_status run_on_threads(case_fn run, const rig *r, const check_case *c, dice *d)
{
    racer racers[THREADS];
    pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
    tn_status status = TN_OK;
    int started = 0;

    pthread_rwlock_wrlock(&gate);
    for (; started < THREADS; started++) {
        racers[started] = (racer){.gate = &gate, .run = run, .rig = r, .c = c};
        racers[started].dice.state = dice_bits(d);
        int error = pthread_create(&racers[started].thread, NULL, race, &racers[started]);
        if (error) {
            status = tn_set_error(TN_ERR_IO, "cannot start a thread: %s", strerror(error));
            break;
        }
    }
    pthread_rwlock_unlock(&gate);

    for (int i = 0; i < started; i++) {
        pthread_join(racers[i].thread, NULL);
        if (status == TN_OK && racers[i].status != TN_OK) {
            status = tn_set_error(racers[i].status, "on one of %d threads: %s", THREADS,
                                  racers[i].error);
        }
    }
    return status;
}
