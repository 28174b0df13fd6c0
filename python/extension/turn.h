/* For a C object that one thread at a time may use, and whose calls may wait. */
#ifndef PYTHON_TURN_H
#define PYTHON_TURN_H

#include "python_api.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct turn {
    pthread_mutex_t mutex;
    _Atomic pid_t process; /* of the thread that last had the turn */
    PyThreadState *thread; /* that has it */
} turn;

void turn_init(turn *self);

/* Releases the GIL, and waits for the turn. It fails in the child of a fork if a thread of the
 * parent had the turn. The second gives the turn up, and then takes the GIL again. */
bool turn_begin(turn *self);
void turn_end(turn *self);

#endif
