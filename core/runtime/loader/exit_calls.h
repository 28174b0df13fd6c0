/* Calling each live instance's `at_exit` when the process ends. */
#ifndef CORE_EXIT_CALLS_H
#define CORE_EXIT_CALLS_H

#include <sys/types.h>
#include <tenon/base.h>

/* A backend's place among those that are owed the call. */
typedef struct exit_call {
    tn_backend *next;
    pid_t process; /* that loaded it */
} exit_call;

/* Each does nothing for a plugin without `at_exit`. The first is for a backend that has loaded. */
void exit_call_add(tn_backend *backend);

/* Moves the call ahead of the destructors that the plugin has set up since. */
void exit_call_renew(const tn_backend *backend);

/* For a backend that is about to close. If its call is running, this waits for it. */
void exit_call_remove(tn_backend *backend);

#endif
