/* A kernel on the host: its blocks run in turn, and a block's threads as fibers. */
#ifndef SIM_THREADS_H
#define SIM_THREADS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A kernel NAME is exported as one of these, called sim_kernel_NAME. */
typedef struct sim_kernel {
    void (*run)(const void *args);
    size_t args_bytes;
    unsigned most_threads;
} sim_kernel;

/* The running thread. */
typedef struct sim_position {
    unsigned thread, block, threads, blocks, warp_size;
} sim_position;
extern sim_position sim_now;

/* All the threads of a block must come to the barrier of one line, and all of a warp to a shuffle.
 */
void sim_barrier(int line);
uint32_t sim_shuffle_xor(uint32_t word, unsigned mask);

/* Runs a grid; the thread and the block of `shape` are ignored. */
void sim_run_grid(const sim_kernel *kernel, const void *args, sim_position shape, const char *name);

#ifdef __cplusplus
}
#endif
#endif
