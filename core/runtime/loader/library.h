/* Opening a plugin's shared object, up to a checked copy of its table. */
#ifndef CORE_LIBRARY_H
#define CORE_LIBRARY_H

#include <stdatomic.h>
#include <tenon/backend.h>
#include <tenon/plugin.h>

typedef struct load_progress {
    tn_load_stage stage; /* the step that is being taken */
    const char *advice;  /* what to do if it fails; a literal */
    uint32_t abi;
    int64_t file_bytes, file_time; /* of the library; the time is in nanoseconds, and may wrap */
    atomic_int *exit_renewals;     /* for exit_calls.c; one count serves all who load the library */
} load_progress;

/* Fills `table`, defaults too. A failure names the path. The library is never unloaded. */
tn_status library_open(const char *path, const tn_host *host, tn_plugin *table,
                       load_progress *progress);

#endif
