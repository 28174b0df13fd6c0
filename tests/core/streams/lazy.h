/* A test backend with streams, which does a stream's work only when something waits for that
 * stream. So a missing wait gives a wrong result. It has add for f32. Its key `fault` plants one
 * mistake. */
#ifndef TESTS_LAZY_H
#define TESTS_LAZY_H

#include <stdatomic.h>
#include <tenon/plugin_stream.h>

/* The extension "lazy.state". */
typedef struct lazy_state {
    const char *fault;
    atomic_long buffers, events, pinned, streams; /* that are alive */
    atomic_long copies, waits, records;           /* calls so far */
    atomic_long blocks;                           /* calls that made the host wait */
    atomic_long additions;                        /* that have run */
    atomic_long freed_in_use;                     /* memory that queued work still had a use for */
    atomic_long countdown; /* the call that brings it to 0 fails with `failure` */
    _Atomic tn_status failure;
    void (*_Atomic meanwhile)(void); /* the next add calls it before it queues its work */
} lazy_state;

#endif
