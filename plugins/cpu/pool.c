#include "pool.h"

#include <fenv.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    CACHE_LINE = 64,
    SPIN_NANOSECONDS = 100 * 1000, /* bridges the gap between two ops, even from an interpreter */
    PIECES_PER_THREAD = 16         /* at most; the finer, the less a slow thread holds up a loop */
};

/* The gate counts the workers inside the loop, below these bits. */
enum { GATE_OPEN = 1 << 30, GATE_WATCHED = 1 << 29 };

/* What belongs to one thread. Slot 0 is the caller's. A thread starts on its own share of the
 * pieces, so that a chain of ops finds its data in the same core's cache, and then helps with the
 * others'. */
typedef struct thread_slot {
    alignas(CACHE_LINE) _Atomic int64_t next_piece;
    int64_t end_piece;
    int64_t mirror; /* the sum of the numbers of its first piece and its last */
    alignas(CACHE_LINE) _Atomic uint32_t asleep;
    pthread_t thread;
    cpu_pool *pool;
} thread_slot;

struct cpu_pool {
    /* What a worker reads to start, in one cache line. */
    alignas(CACHE_LINE) _Atomic uint32_t loop_number;
    _Atomic uint32_t gate;
    _Atomic int32_t width;
    _Atomic int32_t caller_cpu;
    _Atomic bool stopping;
    bool backwards;
    cpu_task task;
    void *context;
    int64_t count, piece;

    alignas(CACHE_LINE) _Atomic uint32_t holder; /* the epoch of the caller that has the pool */
    uint32_t epoch;                              /* in which the threads were started */
    int32_t threads, started;
    pid_t started_in, placed_in; /* the process of the threads, and the one that `cpus` is for */
    cpu_mask cpus;
    cpu_place_child place_child;
    void *place_context;
    _Atomic int64_t last_alone; /* when a brief loop last ended without help */
    thread_slot slots[];
};

/* A forked child has none of its parent's threads, and no lock that they held means anything. */
static _Atomic uint32_t process_epoch = 1;
static pthread_once_t fork_watch = PTHREAD_ONCE_INIT;
static bool forks_are_seen;

static void enter_child(void)
{
    process_epoch++;
}

static void watch_forks(void)
{
    forks_are_seen = pthread_atfork(NULL, NULL, enter_child) == 0;
}

static void futex(_Atomic uint32_t *word, int operation, uint32_t value)
{
    syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
}

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Whether `word` moved on from `value` within a short spin. */
static bool changes_soon(_Atomic uint32_t *word, uint32_t value)
{
    for (int64_t deadline = 0;;) {
        for (int i = 0; i < 64; i++) {
            if (atomic_load_explicit(word, memory_order_acquire) != value) {
                return true;
            }
#if defined(__x86_64__)
            __builtin_ia32_pause();
#elif defined(__aarch64__)
            __asm__ volatile("yield");
#endif
        }
        if (!deadline) {
            deadline = nanoseconds() + SPIN_NANOSECONDS;
        } else if (nanoseconds() > deadline) {
            return false;
        }
    }
}

/* Linux may queue a thread behind the one that wakes it though another CPU is idle, above all in a
 * virtual machine, and leave it there for milliseconds. So for the moment of the call the sleeper
 * may not run on this CPU, nor on the caller's. */
static void wake_elsewhere(thread_slot *sleeper)
{
    cpu_mask own = {0};
    const bool known = pthread_getaffinity_np(sleeper->thread, sizeof own, own.sets) == 0;
    cpu_mask others = own;
    CPU_CLR_S((size_t)sched_getcpu(), sizeof others, others.sets);
    CPU_CLR_S((size_t)sleeper->pool->caller_cpu, sizeof others, others.sets);
    const bool steered =
        known && pthread_setaffinity_np(sleeper->thread, sizeof others, others.sets) == 0;
    futex(&sleeper->asleep, FUTEX_WAKE_PRIVATE, 1);
    if (steered) {
        (void)pthread_setaffinity_np(sleeper->thread, sizeof own, own.sets);
    }
}

static void wake(thread_slot *sleeper)
{
    if (sleeper->asleep && atomic_exchange(&sleeper->asleep, 0)) {
        wake_elsewhere(sleeper);
    }
}

static void work(cpu_pool *pool, int32_t worker)
{
    const int32_t width = pool->width;
    const int64_t count = pool->count;
    const int64_t piece = pool->piece;
    const bool backwards = pool->backwards;
    const cpu_task task = pool->task;
    void *context = pool->context;
    /* Each thread wakes two, so that the caller does not pay for them all. */
    for (int32_t child = 2 * worker + 1; child <= 2 * worker + 2 && child < width; child++) {
        wake(&pool->slots[child]);
    }
    for (int32_t i = 0; i < width; i++) {
        thread_slot *share = &pool->slots[(worker + i) % width];
        while (atomic_load_explicit(&share->next_piece, memory_order_relaxed) < share->end_piece) {
            int64_t taken = share->next_piece++;
            if (taken < share->end_piece) {
                int64_t begin = (backwards ? share->mirror - taken : taken) * piece;
                task(context, begin, count - begin > piece ? begin + piece : count, worker);
            }
        }
    }
}

static void join_loop(cpu_pool *pool, int32_t worker)
{
    uint32_t gate = pool->gate;
    do {
        if (!(gate & GATE_OPEN)) {
            return;
        }
    } while (!atomic_compare_exchange_weak(&pool->gate, &gate, gate + 1));
    if (worker < pool->width) {
        work(pool, worker);
    }
    if (--pool->gate == GATE_WATCHED) {
        futex(&pool->gate, FUTEX_WAKE_PRIVATE, 1);
    }
}

static void *serve(void *argument)
{
    thread_slot *self = argument;
    cpu_pool *pool = self->pool;
    const int32_t worker = (int32_t)(self - pool->slots);
    /* A new thread has its creator's rounding, flushing and traps. */
    fesetenv(FE_DFL_ENV);
    for (;;) {
        uint32_t seen = pool->loop_number;
        if (pool->stopping) {
            return NULL;
        }
        bool wanted = worker < pool->width;
        if (wanted) {
            join_loop(pool, worker);
        }
        /* A spin on the caller's own core would only keep it from starting the next loop. */
        const bool spin = wanted && sched_getcpu() != pool->caller_cpu;
        if (!spin || !changes_soon(&pool->loop_number, seen)) {
            self->asleep = 1;
            if (pool->loop_number == seen) {
                futex(&self->asleep, FUTEX_WAIT_PRIVATE, 1);
            }
            self->asleep = 0;
        }
    }
}

/* Returns how many of `width` threads there are: fewer if the system refuses one. */
static int32_t start_threads(cpu_pool *pool, int32_t width, uint32_t epoch)
{
    if (pool->epoch != epoch) {
        pool->epoch = epoch;
        pool->started = 1;
        pool->started_in = getpid();
        pool->gate = 0;
        if (pool->place_child && pool->placed_in != pool->started_in) {
            pool->place_child(pool->place_context, &pool->cpus);
            pool->placed_in = pool->started_in;
        }
    }
    if (pool->started >= width) {
        return width;
    }
    /* The program's signals belong to its own threads. A fault belongs to the one that made it. */
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    for (; pool->started < width; pool->started++) {
        thread_slot *place = &pool->slots[pool->started];
        place->pool = pool;
        place->asleep = 0;
        if (pthread_create(&place->thread, NULL, serve, place) != 0) {
            break;
        }
        if (pool->placed_in == pool->started_in) {
            /* If these CPUs have been taken away since, the thread keeps its creator's. */
            (void)pthread_setaffinity_np(place->thread, sizeof pool->cpus, pool->cpus.sets);
        }
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pool->started;
}

static void close_gate(cpu_pool *pool)
{
    uint32_t gate = atomic_fetch_sub(&pool->gate, GATE_OPEN) - GATE_OPEN;
    while (gate != 0 && changes_soon(&pool->gate, gate)) {
        gate = pool->gate;
    }
    if (gate != 0) {
        pool->gate |= GATE_WATCHED;
        for (gate = pool->gate; gate != GATE_WATCHED; gate = pool->gate) {
            futex(&pool->gate, FUTEX_WAIT_PRIVATE, gate);
        }
    }
}

static bool claim(cpu_pool *pool, uint32_t epoch)
{
    uint32_t holder = atomic_load_explicit(&pool->holder, memory_order_relaxed);
    return holder != epoch && atomic_compare_exchange_strong(&pool->holder, &holder, epoch);
}

/* A loop that `turns` takes each share's pieces in the opposite order to the loop before it. So it
 * starts with what that one touched last, which is still in the cache even if the rest is not. */
static void run_loop(cpu_pool *pool, bool turns, int64_t count, int64_t grain, cpu_task task,
                     void *context)
{
    int32_t width = cpu_pool_width(pool, count, grain);
    const uint32_t epoch = process_epoch;
    if (width == 1 || !claim(pool, epoch)) {
        if (count > 0) {
            task(context, 0, count, 0);
        }
        return;
    }
    width = start_threads(pool, width, epoch);
    grain = grain < 1 ? 1 : grain;
    const int64_t piece = ((count - 1) / grain / ((int64_t)width * PIECES_PER_THREAD) + 1) * grain;
    const int64_t pieces = (count - 1) / piece + 1;
    for (int32_t i = 0; i < width; i++) {
        atomic_store_explicit(&pool->slots[i].next_piece, pieces * i / width, memory_order_relaxed);
        pool->slots[i].end_piece = pieces * (i + 1) / width;
        pool->slots[i].mirror = pieces * i / width + pool->slots[i].end_piece - 1;
    }
    pool->backwards = turns && !pool->backwards;
    pool->task = task;
    pool->context = context;
    pool->count = count;
    pool->piece = piece;
    atomic_store_explicit(&pool->caller_cpu, sched_getcpu(), memory_order_relaxed);
    atomic_store_explicit(&pool->width, width, memory_order_relaxed);
    atomic_store_explicit(&pool->gate, GATE_OPEN, memory_order_release);
    pool->loop_number++;
    work(pool, 0);
    close_gate(pool);
    atomic_store_explicit(&pool->holder, 0, memory_order_release);
}

void cpu_parallel_for(cpu_pool *pool, int64_t count, int64_t grain, cpu_task task, void *context)
{
    run_loop(pool, false, count, grain, task, context);
}

void cpu_parallel_for_brief(cpu_pool *pool, bool brief, int64_t count, int64_t grain, cpu_task task,
                            void *context)
{
    if (brief && cpu_pool_width(pool, count, grain) > 1 && pool->slots[1].asleep &&
        nanoseconds() - pool->last_alone > SPIN_NANOSECONDS) {
        task(context, 0, count, 0);
        pool->last_alone = nanoseconds();
    } else {
        run_loop(pool, true, count, grain, task, context);
    }
}

void cpu_pool_place(cpu_pool *pool, const cpu_mask *cpus, cpu_place_child in_child, void *context)
{
    pool->place_child = in_child;
    pool->place_context = context;
    pool->cpus = *cpus;
    pool->placed_in = getpid();
}

int32_t cpu_pool_threads(const cpu_pool *pool)
{
    return pool->threads;
}

int32_t cpu_pool_width(const cpu_pool *pool, int64_t count, int64_t grain)
{
    int64_t shares = grain > 1 ? count / grain : count;
    return shares < 1 ? 1 : shares < pool->threads ? (int32_t)shares : pool->threads;
}

cpu_pool *cpu_pool_create(int32_t threads)
{
    pthread_once(&fork_watch, watch_forks);
    size_t bytes = sizeof(cpu_pool) + (size_t)threads * sizeof(thread_slot);
    cpu_pool *pool = forks_are_seen ? aligned_alloc(CACHE_LINE, bytes) : NULL;
    if (pool) {
        memset(pool, 0, bytes);
        pool->threads = threads;
        for (int32_t i = 1; i < threads; i++) {
            pool->slots[i].asleep = 1;
        }
    }
    return pool;
}

void cpu_pool_destroy(cpu_pool *pool)
{
    /* A fork that was under way when the handler was registered does not run it. */
    if (pool && pool->epoch == process_epoch && pool->started_in == getpid()) {
        pool->stopping = true;
        pool->loop_number++;
        for (int32_t i = 1; i < pool->started; i++) {
            wake(&pool->slots[i]);
            pthread_join(pool->slots[i].thread, NULL);
        }
    }
    free(pool);
}
