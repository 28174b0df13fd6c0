/* oneDNN's threads. They belong to the OpenMP runtime that it was built with, which the rest of the
 * process may use too. A build of oneDNN without OpenMP decides its threads itself. */
#ifndef ONEDNN_THREADS_H
#define ONEDNN_THREADS_H

#include <stdbool.h>
#include <stdint.h>

bool threads_can_be_set(void);

/* Makes `fork` safe from now on. It is false if there is no memory for that. */
bool threads_watch_forks(void);

/* How many OpenMP gives the calling thread. */
int32_t threads_current(void);

/* Sets that number, for the primitives that this thread makes or runs next. Whoever calls it puts
 * the old number back before returning to the core. */
void threads_use(int32_t count);

/* oneDNN holds a lock of its own while it makes a primitive, which a forked child would find held
 * forever. So a fork waits for whoever is between these two calls. They do not nest. */
void threads_hold_forks(void);
void threads_allow_forks(void);

#endif
