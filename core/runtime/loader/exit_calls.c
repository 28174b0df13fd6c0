/* exit runs the functions of atexit and the destructors of C++ statics in one list, the newest
 * first. So to run ahead of a plugin's, this file registers its function again after the plugin has
 * had a chance to add to that list. Whichever copy runs first makes all of the calls. libtenon is
 * never unloaded, so a dlclose runs none of them. */
#include "runtime/loader/exit_calls.h"
#include "base/error.h"
#include "base/log.h"
#include "runtime/loader/loader.h"

#include <stdlib.h>
#include <unistd.h>

/* A registration cannot be taken back, and a program may open runtimes for ever. A plugin has made
 * its statics long before it has been started this often. */
enum { MOST_RENEWALS = 256 };

static lock calls_lock;
static tn_backend *owed;          /* the newest first */
static atomic_bool is_registered; /* some copy of make_calls is sure to run */

__attribute__((constructor)) static void make_lock(void)
{
    lock_init(&calls_lock, LOCK_EXIT_CALLS, NULL);
}

static void make_calls(void)
{
    lock_acquire(&calls_lock);
    is_registered = false;
    while (owed) {
        const tn_backend *backend = owed;
        owed = backend->loader->exit_call.next;
        if (backend->loader->exit_call.process == getpid()) {
            backend->plugin.at_exit(backend->instance);
        }
    }
    lock_release(&calls_lock);
}

void exit_call_renew(const tn_backend *backend)
{
    atomic_int *count = backend->loader->progress.exit_renewals;
    if (!backend->plugin.at_exit || (*count >= MOST_RENEWALS && is_registered)) {
        return;
    }
    *count += 1;
    is_registered = atexit(make_calls) == 0;
    if (!is_registered) {
        log_write(backend->runtime->log_level, TN_LOG_WARN,
                  "backend %s may not be told when the process exits: atexit failed",
                  backend->name);
    }
}

void exit_call_add(tn_backend *backend)
{
    if (backend->plugin.at_exit) {
        lock_acquire(&calls_lock);
        backend->loader->exit_call = (exit_call){.next = owed, .process = getpid()};
        owed = backend;
        lock_release(&calls_lock);
        exit_call_renew(backend);
    }
}

void exit_call_remove(tn_backend *backend)
{
    if (!backend->plugin.at_exit) {
        return;
    }
    lock_acquire(&calls_lock);
    tn_backend **link = &owed;
    while (*link && *link != backend) {
        link = &(*link)->loader->exit_call.next;
    }
    if (*link) {
        *link = backend->loader->exit_call.next;
    }
    lock_release(&calls_lock);
}
