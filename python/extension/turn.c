#include "turn.h"
#include "errors.h"

#include <unistd.h>

void turn_init(turn *self)
{
    *self = (turn){.mutex = PTHREAD_MUTEX_INITIALIZER, .process = getpid()};
}

bool turn_begin(turn *self)
{
    pid_t process = getpid();
    bool is_free = pthread_mutex_trylock(&self->mutex) == 0;
    if (!is_free && self->process != process) {
        tn_set_error(TN_ERR_INVALID_ARGUMENT,
                     "another thread was using this object when the process forked");
        raise_last_error();
        return false;
    }
    self->process = process;
    PyThreadState *thread = PyEval_SaveThread();
    if (!is_free) {
        pthread_mutex_lock(&self->mutex);
    }
    self->thread = thread;
    return true;
}

void turn_end(turn *self)
{
    PyThreadState *thread = self->thread;
    pthread_mutex_unlock(&self->mutex);
    PyEval_RestoreThread(thread);
}
