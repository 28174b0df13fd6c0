/* Opening a plugin's shared object, up to a checked copy of its table. */
#ifndef CORE_LIBRARY_H
#define CORE_LIBRARY_H

#include <stdatomic.h>
#include <tenon/backend.h>
#include <tenon/plugin.h>
#include <tenon/runtime.h>

typedef struct load_progress {
    tn_load_stage stage; /* the step that is being taken */
    const char *advice;  /* what to do if it fails; a literal */
    uint32_t abi;
    bool is_engine; /* the caller wants only its collectives, so it need not be a backend */
    /* What tells two builds of a plugin apart: its library's size and time, or the build ID of the
     * program that it is linked into. Zeros if nothing does. */
    int64_t build[2];
    atomic_int *exit_renewals; /* for exit_calls.c; one count serves all who load the library */
} load_progress;

/* Fills `table`, defaults too. A failure names the path. The library is never unloaded. */
tn_status library_open(const char *path, const tn_host *host, tn_plugin *table,
                       load_progress *progress);

/* The same for a plugin that is linked into the program. */
tn_status library_open_linked(const tn_linked_backend *linked, const tn_host *host,
                              tn_plugin *table, load_progress *progress);

#endif
