#include "frame/ticker.h"
#include "frame/clock.h"
#include "frame/progress.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

enum { STEPS = 1000, STACK_BYTES = 256 << 10 };

static pthread_t thread;
static sem_t stopped;
static bool is_running;
static atomic_int steps_done;
static const char *_Atomic activity;

static void *tick(void *unused)
{
    double start = seconds_now();
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (due.tv_sec++; sem_clockwait(&stopped, CLOCK_MONOTONIC, &due) != 0; due.tv_sec++) {
        char text[80];
        snprintf(text, sizeof text, "%s, %.0f s", activity, seconds_now() - start);
        progress_show(steps_done, STEPS, text);
    }
    return unused;
}

/* Without a thread the work goes on, and shows no progress. */
void ticker_start(const char *doing)
{
    ticker_set(0, doing);
    pthread_attr_t attributes;
    if (sem_init(&stopped, 0, 0) == 0 && pthread_attr_init(&attributes) == 0) {
        pthread_attr_setstacksize(&attributes, STACK_BYTES);
        is_running = pthread_create(&thread, &attributes, tick, NULL) == 0;
        pthread_attr_destroy(&attributes);
    }
}

void ticker_set(double share, const char *doing)
{
    atomic_store_explicit(&steps_done, (int)(share * STEPS), memory_order_relaxed);
    atomic_store_explicit(&activity, doing, memory_order_relaxed);
}

void ticker_stop(void)
{
    if (is_running) {
        sem_post(&stopped);
        pthread_join(thread, NULL);
        sem_destroy(&stopped);
        is_running = false;
    }
    progress_clear();
}
