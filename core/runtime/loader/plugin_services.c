/* The services of <tenon/plugin_services.h>. */
#include "base/clock.h"
#include "base/log.h"
#include "base/platform/cgroup.h"
#include "base/sized.h"
#include "config/paths.h"
#include "runtime/loader/host_services.h"
#include "runtime/loader/loader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Why the folder cannot be used, or NULL. Its files may be code that will run, so nobody else may
 * have been able to put one there. */
static const char *flaw_of(const char *folder)
{
    int error = path_make_folders(folder);
    struct stat facts;
    if (error || lstat(folder, &facts) != 0) {
        return strerror(error ? error : errno);
    }
    if (!S_ISDIR(facts.st_mode)) {
        return "it is a link or a file, and not a folder";
    }
    if (facts.st_uid != geteuid()) {
        return "it belongs to another user";
    }
    if (facts.st_mode & (S_IWGRP | S_IWOTH)) {
        return "other users may write to it";
    }
    return faccessat(AT_FDCWD, folder, R_OK | W_OK | X_OK, AT_EACCESS) ? strerror(errno) : NULL;
}

static const char *cache_folder(tn_backend *backend, uint64_t *limit)
{
    if (!backend) {
        return NULL;
    }
    if (limit) {
        *limit =
            (uint64_t)config_number(backend->runtime->settings.sections, "compile_cache_limit");
    }
    const char *folder = backend->loader->cache_folder;
    const char *flaw = folder ? flaw_of(folder) : NULL;
    if (flaw && !atomic_exchange(&backend->loader->cache_has_warned, true)) {
        log_write(backend->runtime->log_level, TN_LOG_WARN,
                  "backend %s cannot keep its files in %s: %s; change compile_cache in [tenon], or "
                  "set it to none",
                  backend->name, folder, flaw);
    }
    return flaw ? NULL : folder;
}

static int64_t trace_clock(tn_backend *backend)
{
    return backend && backend->runtime->event_layer ? clock_ns() : 0;
}

static void add_trace_event(tn_backend *backend, const tn_trace_event *theirs)
{
    if (!backend || !backend->runtime->event_layer || !theirs) {
        return;
    }
    tn_trace_event event;
    sized_read(&event, sizeof event, theirs);
    event.name = event.name ? event.name : "";
    event.end_ns = event.end_ns > 0 ? event.end_ns : trace_clock(backend);
    /* A device's clock may be a little off, and a span cannot end before it starts. */
    event.end_ns = event.end_ns < event.start_ns ? event.start_ns : event.end_ns;
    event.start_ns = event.start_ns > 0 ? event.start_ns : 0;
    saved_error earlier = error_suspend();
    backend->runtime->event_layer->take_event(backend, &event);
    error_resume(earlier, true);
}

static int32_t cpu_quota(void)
{
    return cgroup_quota(CGROUP_FILES);
}

static uint64_t usable_memory(void)
{
    const int64_t machine = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    const int64_t limit = cgroup_memory(CGROUP_FILES);
    return machine <= 0 ? 0 : (uint64_t)(limit < machine ? limit : machine);
}

static bool is_sealed(tn_backend *backend)
{
    return backend && backend->runtime->settings.sealed;
}

const tn_plugin_services plugin_services = {
    .size = sizeof plugin_services,
    .option_path = option_path,
    .describe_option = describe_option,
    .cache_folder = cache_folder,
    .trace_clock = trace_clock,
    .add_trace_event = add_trace_event,
    .cpu_quota = cpu_quota,
    .usable_memory = usable_memory,
    .is_sealed = is_sealed,
};
