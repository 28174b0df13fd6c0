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
    void *scheduler;
    void *stack_pointers[MOST_THREADS];
    int stops[MOST_THREADS];
    uint32_t posted[2][MOST_THREADS]; /* by turns, as a lane may post again before all have read */
    unsigned turn;
} run;

static _Alignas(16) void (*stacks[MOST_THREADS][STACK_WORDS])(void);

/* Saves this stack in `*from` and goes on with `to`. swapcontext takes 20 times as long, since it
 * also sets the signal mask. */
void sim_switch(void **from, void *to) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\n"
        "sim_switch:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov %rsi, %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    pop %rax\n"
        "    jmp *%rax\n"
        ".popsection");

static _Noreturn void diverged(void)
{
    sim_misuse("in %s, the threads of block %u do not all come to the same barrier or shuffle",
               run.name, sim_now.block);
}

static void stop_at(int stop)
{
    if (!run.on_fiber) {
        diverged();
    }
    run.stops[sim_now.thread] = stop;
    sim_switch(&run.stack_pointers[sim_now.thread], run.scheduler);
}

void sim_barrier(int line)
{
    stop_at(line);
}

uint32_t sim_shuffle_xor(uint32_t word, unsigned mask)
{
    const unsigned turn = run.turn % 2, other = sim_now.thread ^ mask;
    if (mask >= sim_now.warp_size || other >= sim_now.threads) {
        sim_misuse("%s shuffles across %u lanes, in a warp of %u", run.name, mask,
                   sim_now.warp_size);
    }
    run.posted[turn][sim_now.thread] = word;
    stop_at(AT_SHUFFLE);
    return run.posted[turn][other];
}

static void fiber(void)
{
    run.kernel->run(run.args);
    stop_at(FINISHED);
}

/* Lays out a stack as if sim_switch had left it at the start of `fiber`. */
static void prepare(unsigned thread)
{
    void (**top)(void) = &stacks[thread][STACK_WORDS - 2];
    *top = fiber;
    run.stack_pointers[thread] = top - SAVED_REGISTERS;
}

static int resume(unsigned thread)
{
    sim_now.thread = thread;
    sim_switch(&run.scheduler, run.stack_pointers[thread]);
    return run.stops[thread];
}

/* Runs a warp to its next barrier or its end, and says which. With `ahead`, its first lane has had
 * its turn. */
static int run_warp(unsigned first, bool ahead)
{
    const unsigned end = first + sim_now.warp_size;
    for (;; ahead = false) {
        const int stop = ahead ? run.stops[first] : resume(first);
        for (unsigned lane = first + 1; lane < end && lane < sim_now.threads; lane++) {
            if (resume(lane) != stop) {
                diverged();
            }
        }
        if (stop != AT_SHUFFLE) {
            return stop;
        }
        run.turn++;
    }
}

static void run_block(void)
{
    run.on_fiber = true;
    prepare(0);
    /* If the first thread never waits, none may, and they need no fibers. */
    if (resume(0) == FINISHED) {
        run.on_fiber = false;
        for (sim_now.thread = 1; sim_now.thread < sim_now.threads; sim_now.thread++) {
            run.kernel->run(run.args);
        }
        return;
    }
    for (unsigned thread = 1; thread < sim_now.threads; thread++) {
        prepare(thread);
    }
    for (int stop = 0; stop != FINISHED;) {
        stop = run_warp(0, stop == 0);
        for (unsigned first = sim_now.warp_size; first < sim_now.threads;
             first += sim_now.warp_size) {
            if (run_warp(first, false) != stop) {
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
