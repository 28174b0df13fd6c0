/* A file in the Chrome trace format, with a summary per op. All runtimes of a process that name one
 * path share it. It is valid JSON after every write, and complete once they have closed it or the
 * process exits. */
#ifndef LAYERS_TRACE_FILE_H
#define LAYERS_TRACE_FILE_H

#include <tenon/plugin_services.h>

typedef struct trace_file trace_file;

typedef struct trace_event {
    const char *name;
    const char *details; /* members of a JSON object */
    int64_t start_ns, duration_ns;
    uint64_t bytes, fallbacks;
    bool nested; /* part of another op, which the summary counts instead */
} trace_event;

/* NULL if memory ran out. A file that cannot be written is logged once, and still has a summary. */
trace_file *trace_file_open(const char *path);
void trace_file_add(trace_file *file, const trace_event *event);

/* Adds an event of a backend's plugin, which the summary leaves out. */
void trace_file_add_plugins(trace_file *file, const char *backend, const tn_trace_event *event);

/* The last runtime to close it completes it, and logs the summary. */
void trace_file_close(trace_file *file);

#endif
