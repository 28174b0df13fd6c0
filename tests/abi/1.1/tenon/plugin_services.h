/* Paths, a cache folder and trace events: optional services, since 1.1. Read
 * <tenon/plugin.h> first. This backend takes a path from its section, lets its driver keep files,
 * and shows each launch in the trace:
 *
 *     static tn_status create(tn_backend *backend, void **instance)
 *     {
 *         const tn_plugin_services *services = host->services;
 *         const char *firmware = "/usr/lib/acme/firmware.bin";
 *         services->describe_option(backend, "firmware", NULL, "the image that the card boots");
 *         tn_status status = services->option_path(backend, "firmware", &firmware);
 *         if (status == TN_OK) {
 *             *instance = acme_new(backend, firmware, services->cache_folder(backend, NULL));
 *         }
 *         return status;
 *     }
 *
 *     static tn_status matmul(const tn_call *call)
 *     {
 *         acme *self = call->context->instance;
 *         int64_t start = host->services->trace_clock(self->backend);
 *         tn_status status = acme_multiply(self, call);
 *         if (start) {
 *             tn_trace_event event = {.size = sizeof event, .name = "launch", .start_ns = start};
 *             host->services->add_trace_event(self->backend, &event);
 *         }
 *         return status;
 *     }
 *
 * Check TN_HAS_FIELD(host, tn_host, services) first, if the plugin is to load into a 1.0 host.
 *
 * At exit
 *
 * The default runtime is never released, so most programs end without a call of `destroy`. A plugin
 * with something to write out or give back sets tn_plugin.at_exit.
 *
 * When     It is called once for each instance that is alive, on the thread that calls exit or
 *          returns from main. It is not called once the instance has begun to close, nor in a child
 *          of fork for an instance of the parent, nor after _exit or a fatal signal.
 * Before   It runs before the trace is completed, and before the destructors and atexit functions
 *          that the plugin had set up by the end of `list_devices` or of opening a device. A C++
 *          static that a kernel was the first to use is gone already.
 * May      It may use `log` and the services below, write files, and wait for its own threads and
 *          queues. It must not call exit.
 * Must not It must free nothing that its other functions use. Other threads may be inside them, and
 *          the program may still call them afterwards. `destroy` may follow too, but never runs at
 *          the same time.
 */
#ifndef TENON_PLUGIN_SERVICES_H
#define TENON_PLUGIN_SERVICES_H

#include <tenon/plugin.h>

TN_BEGIN_DECLS

/* A span of time, or without `start_ns` a mark at one moment. Times are those of CLOCK_MONOTONIC.
 * Each text may hold any bytes, and is cut at TN_MAX_TRACE_TEXT of them. */
typedef struct tn_trace_event {
    uint32_t size;
    const char *name;
    const char *detail; /* optional */
    /* Optional: the row to show it in, such as "queue 0", for work that the device timed itself.
     * Without it the event is in the row of the calling thread. */
    const char *row;
    int64_t start_ns;
    int64_t end_ns; /* 0 means now */
} tn_trace_event;

#define TN_MAX_TRACE_TEXT 1024

/* host->services. Call the first two from `create` or `list_devices`. Any thread may call the
 * others, the plugin's own too, until `destroy` returns. */
typedef struct tn_plugin_services {
    uint32_t size;

    /* Reads a key as a path, as host->option_bool reads a bool. The result is absolute, lasts as
     * long as the instance, and need not exist. A relative value starts at the folder of the file
     * that holds it, or for a program's override at the working directory in which the runtime was
     * opened. "~/" is the user's home. */
    tn_status (*option_path)(tn_backend *backend, const char *key, const char **path);

    /* Optional: `tenon config` lists each key that a plugin reads, with the value that it had put
     * in `*value` as the default. This adds a one-line summary, and gives a default in words where
     * no value says it, as in "one for each CPU". Either may be NULL, and both are copied. It
     * counts as reading the key, so use it too for a key that is read only later or only on some
     * machines. */
    void (*describe_option)(tn_backend *backend, const char *key, const char *default_value,
                            const char *summary);

    /* A folder for this backend's own files, which only this user can write to. It lasts as long as
     * the instance, and each call makes the folder if it is absent. It is NULL, which is no
     * failure, if the user has turned the cache off or the place is unusable.
     *
     * Other processes share the folder, and the user may empty it at any time. So write each file
     * under another name first and then rename it, and check what you read. The core removes
     * nothing there: keep your files within `*limit` bytes, where 0 is no limit. `limit` may be
     * NULL. */
    const char *(*cache_folder)(tn_backend *backend, uint64_t *limit);

    /* The time now in nanoseconds, or 0 if no trace is being written, which takes a few
     * instructions to find out. */
    int64_t (*trace_clock)(tn_backend *backend);

    /* Copies an event into the trace, if one is being written. Events may come in any order. */
    void (*add_trace_event)(tn_backend *backend, const tn_trace_event *event);

    /* For a backend that computes on the host, where a container may allow less than the machine
     * has. The first gives the CPUs' worth of time that the process may use, rounded up, or
     * INT32_MAX if there is no quota. The second gives its memory in bytes, or 0 if that is
     * unknown. Both read files, so call them once. */
    int32_t (*cpu_quota)(void);
    uint64_t (*usable_memory)(void);

    /* Whether the program has sealed the runtime. The plugin should then read no variable, and no
     * file that its keys do not name. */
    bool (*is_sealed)(tn_backend *backend);
} tn_plugin_services;

/* is_sealed, for a plugin that loads into a 1.0 host too. Such a host seals nothing. */
static inline bool tn_is_sealed(const tn_host *host, tn_backend *backend)
{
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the field is a pointer to a struct */
    return TN_HAS_FIELD(host, tn_host, services) && host->services->is_sealed(backend);
}

/* describe_option, for a plugin that loads into a 1.0 host too. There it does nothing. */
static inline void tn_describe_option(const tn_host *host, tn_backend *backend, const char *key,
                                      const char *default_value, const char *summary)
{
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the field is a pointer to a struct */
    if (TN_HAS_FIELD(host, tn_host, services)) {
        host->services->describe_option(backend, key, default_value, summary);
    }
}

TN_END_DECLS
#endif
