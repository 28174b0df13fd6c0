#include "queues.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct queue {
    lazy_state *state;
    job *first, **end;
    long added, done;
    queue *next;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static queue *all;

queue *queue_new(lazy_state *state)
{
    queue *self = malloc(sizeof *self);
    pthread_mutex_lock(&mutex);
    *self = (queue){.state = state, .end = &self->first, .next = all};
    all = self;
    pthread_mutex_unlock(&mutex);
    return self;
}

static void reach(moment place)
{
    queue *self = place.in;
    while (self && self->first && self->done < place.jobs) {
        job *work = self->first;
        self->first = work->next;
        self->end = self->first ? self->end : &self->first;
        reach(work->after);
        for (size_t i = 0; work->other && i < work->bytes / sizeof(float); i++) {
            ((float *)work->to)[i] =
                ((const float *)work->from)[i] + ((const float *)work->other)[i];
        }
        if (work->other) {
            self->state->additions++;
        } else if (work->bytes) {
            memcpy(work->to, work->from, work->bytes);
        }
        self->done++;
        free(work->owned);
        free(work);
    }
}

/* Other queues may still wait for it. */
void queue_free(queue *self)
{
    pthread_mutex_lock(&mutex);
    for (queue *each = all; each; each = each->next) {
        reach((moment){each, each->state == self->state ? each->added : 0});
    }
    queue **link = &all;
    while (*link && *link != self) {
        link = &(*link)->next;
    }
    *link = self->next;
    pthread_mutex_unlock(&mutex);
    free(self);
}

void queue_add(queue *self, job work)
{
    job *kept = malloc(sizeof *kept);
    *kept = work;
    pthread_mutex_lock(&mutex);
    *self->end = kept;
    self->end = &kept->next;
    self->added++;
    pthread_mutex_unlock(&mutex);
}

moment queue_end(queue *self)
{
    pthread_mutex_lock(&mutex);
    moment end = {self, self->added};
    pthread_mutex_unlock(&mutex);
    return end;
}

void moment_reach(moment place)
{
    pthread_mutex_lock(&mutex);
    reach(place);
    pthread_mutex_unlock(&mutex);
}

bool moment_is_reached(moment place)
{
    pthread_mutex_lock(&mutex);
    bool reached = place.in->done >= place.jobs;
    pthread_mutex_unlock(&mutex);
    return reached;
}

static bool lies_in(const char *address, const char *start, size_t bytes)
{
    return (uintptr_t)address - (uintptr_t)start < bytes;
}

bool queues_use(const char *start, size_t bytes)
{
    bool used = false;
    pthread_mutex_lock(&mutex);
    for (const queue *each = all; each; each = each->next) {
        for (const job *work = each->first; work; work = work->next) {
            used |= lies_in(work->to, start, bytes) || lies_in(work->from, start, bytes) ||
                    lies_in(work->other, start, bytes);
        }
    }
    pthread_mutex_unlock(&mutex);
    return used;
}
