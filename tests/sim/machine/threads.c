/* A warp runs until it meets a barrier before the next one starts, which is the order that a
 * missing barrier is least likely to survive. */
#include "machine/threads.h"

#include "machine/machine.h"

/* The odd size keeps the tops of the stacks out of each other's cache sets. */
enum { MOST_THREADS = 1024, STACK_WORDS = 8192 + 72, SAVED_REGISTERS = 6 };

/* Where a thread stands. A positive number is the line of a barrier. */
enum { FINISHED = -1, AT_SHUFFLE = -2 };

sim_position sim_now;

static struct {
    const sim_kernel *kernel;
    const void *args;
    const char *name;
    bool on_fiber;
    bool has_waited; /* whether the block's first thread has */
    void *scheduler;
    void *stack_pointers[MOST_THREADS];
    unsigned first, end;              /* the lanes of the running warp */
    int stop;                         /* of its first lane */
    uint32_t posted[2][MOST_THREADS]; /* by turns, as a lane may post again before all have read */
    unsigned partners[MOST_THREADS];  /* whose word each lane asked for */
    bool turn;
} run;

static _Alignas(16) void (*stacks[MOST_THREADS][STACK_WORDS])(void);

/* Saves this stack in `*from` and goes on with `*to`, where it returns `word`. swapcontext takes 20
 * times as long, since it also sets the signal mask. The processor mispredicts each `ret` after a
 * switch, so the way here from a kernel is all tail calls. */
uint32_t sim_switch(void **from, void **to, uint32_t word) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\n"
        "sim_switch:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov (%rsi), %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    mov %edx, %eax\n"
        "    pop %rcx\n"
        "    jmp *%rcx\n"
        ".popsection");

static _Noreturn void diverged(void)
{
    sim_misuse("in %s, the threads of block %u do not all come to the same barrier or shuffle",
               run.name, sim_now.block);
}

static uint32_t resume(void **from, unsigned thread)
{
    sim_now.thread = thread;
    return sim_switch(from, &run.stack_pointers[thread],
                      run.posted[!run.turn][run.partners[thread]]);
}

static void fiber(void);

/* Lays out a stack as if sim_switch had left it at the start of `fiber`. */
static void prepare(unsigned thread)
{
    void (**top)(void) = &stacks[thread][STACK_WORDS - 2];
    *top = fiber;
    run.stack_pointers[thread] = top - SAVED_REGISTERS;
}

/* Each lane hands over to the next, and the last to the first or, at a barrier, to the scheduler.
 * If this stop is a shuffle, the result is the lane's word. */
static uint32_t stop_at(int stop)
{
    const unsigned lane = sim_now.thread;
    void **own = &run.stack_pointers[lane];
    if (lane == run.first) {
        run.stop = stop;
    }
    if (!run.on_fiber || stop != run.stop) {
        diverged();
    }
    if (!run.has_waited) {
        if (stop == FINISHED) {
            return sim_switch(own, &run.scheduler, 0);
        }
        run.has_waited = true;
        for (unsigned thread = 1; thread < sim_now.threads; thread++) {
            prepare(thread);
        }
    }
    if (lane + 1 < run.end) {
        return resume(own, lane + 1);
    }
    if (stop != AT_SHUFFLE) {
        return sim_switch(own, &run.scheduler, 0);
    }
    run.turn = !run.turn;
    return resume(own, run.first);
}

void sim_barrier(int line)
{
    stop_at(line);
}

uint32_t sim_shuffle_xor(uint32_t word, unsigned mask)
{
    const unsigned other = sim_now.thread ^ mask;
    if (mask >= sim_now.warp_size || other >= sim_now.threads) {
        sim_misuse("%s shuffles across %u lanes, in a warp of %u", run.name, mask,
                   sim_now.warp_size);
    }
    run.posted[run.turn][sim_now.thread] = word;
    run.partners[sim_now.thread] = other;
    return stop_at(AT_SHUFFLE);
}

static void fiber(void)
{
    run.kernel->run(run.args);
    stop_at(FINISHED);
}

/* Runs a warp to its next barrier or its end, and says which. */
static int run_warp(unsigned first)
{
    const unsigned end = first + sim_now.warp_size;
    run.first = first;
    run.end = end < sim_now.threads ? end : sim_now.threads;
    resume(&run.scheduler, first);
    return run.stop;
}

static void run_block(void)
{
    run.on_fiber = true;
    run.has_waited = false;
    prepare(0);
    for (int stop = 0; stop != FINISHED;) {
        stop = run_warp(0);
        /* If the first thread never waits, none may, and they need no fibers. */
        if (!run.has_waited) {
            run.on_fiber = false;
            for (sim_now.thread = 1; sim_now.thread < sim_now.threads; sim_now.thread++) {
                run.kernel->run(run.args);
            }
            return;
        }
        for (unsigned first = sim_now.warp_size; first < sim_now.threads;
             first += sim_now.warp_size) {
            if (run_warp(first) != stop) {
                diverged();
            }
        }
    }
}

/* Blocks run last to first, since a kernel may not count on their order. */
void sim_run_grid(const sim_kernel *kernel, const void *args, sim_position shape, const char *name)
{
    run.kernel = kernel;
    run.args = args;
    run.name = name;
    sim_now = shape;
    for (unsigned left = shape.blocks; left > 0; left--) {
        sim_now.block = left - 1;
        run_block();
    }
}
