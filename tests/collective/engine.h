/* An engine whose ranks are threads of one process. Its buffers are addresses in that process. */
#ifndef TESTS_COLLECTIVE_ENGINE_H
#define TESTS_COLLECTIVE_ENGINE_H

#include <stdatomic.h>
#include <tenon/plugin_collective.h>

/* The plugin's entry point sets this. */
extern const tn_host *host;

/* The variable THREADS_FAULT makes it go wrong in one way; engine.c has the words. */
extern tn_collective_engine threads_engine;

/* How many calls all ranks have run, which a test finds with dlsym as `threads_counts`. */
typedef struct call_counts {
    atomic_int messages, payloads, broken_leaves;
} call_counts;

#endif
