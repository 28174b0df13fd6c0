#include "graph/plugin/compiled.h"
#include "base/log.h"
#include "config/paths.h"
#include "graph/plugin/cache_file.h"
#include "graph/plugin/cache_folder.h"
#include "graph/plugin/group_key.h"
#include "runtime/device/health.h"
#include "runtime/loader/isolation.h"
#include "runtime/loader/loader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Where one group is kept on disk. */
typedef struct cache_slot {
    tn_device *device;
    const char *folder;
    digest key;
    char path[PATH_MAX];
} cache_slot;

static void note(const cache_slot *slot, tn_log_level level, const char *what, const char *more)
{
    log_write(runtime_log_level(slot->device->runtime), level, "%s: the cache file %s %s%s",
              slot->device->name, slot->path, what, more);
}

/* Only the first is a warning, since every later group is likely to fail in the same way. */
static void note_unsaved(const cache_slot *slot, const char *reason)
{
    bool warned = atomic_exchange(&slot->device->hardware->graphs.cache_has_warned, true);
    log_write(runtime_log_level(slot->device->runtime), warned ? TN_LOG_DEBUG : TN_LOG_WARN,
              "%s: cannot keep a compiled group in %s: %s; change compile_cache in [tenon], or "
              "set it to none",
              slot->device->name, slot->folder, reason);
}

static bool load(const cache_slot *slot, const tn_subgraph *group, void **handle)
{
    tn_device *device = slot->device;
    cache_contents contents = cache_file_read(slot->path, slot->key);
    if (!contents.bytes) {
        if (contents.flaw) {
            note(slot, TN_LOG_INFO, contents.flaw, ", so its group is compiled again");
        }
        return false;
    }
    uint32_t serial = error_serial();
    tn_status status = device->hardware->graphs.table.load(&device->stream->context, group,
                                                           contents.bytes, contents.count, handle);
    free(contents.bytes);
    if (status != TN_OK && status != TN_DECLINED) {
        device_failure(device, status, serial);
        note(slot, TN_LOG_INFO, "does not load: ", tn_last_error());
    } else {
        note(slot, TN_LOG_DEBUG, status == TN_OK ? "was loaded" : "was declined", "");
    }
    return status == TN_OK;
}

static void make_room_for(const cache_slot *slot, int64_t file_bytes, int64_t limit)
{
    _Atomic int64_t *room = &slot->device->hardware->graphs.cache_room;
    int64_t cost = cache_folder_cost(file_bytes, limit);
    if (atomic_fetch_sub(room, cost) < cost) {
        atomic_store(room, cache_folder_trim(slot->folder, limit));
    }
}

static int open_draft(const cache_slot *slot, cache_draft *draft, int64_t limit)
{
    uint64_t most_bytes = limit ? (uint64_t)limit : INT64_MAX;
    int error = cache_draft_open(draft, slot->path, most_bytes);
    if (error == ENOENT && (error = path_make_folders(slot->folder)) == 0) {
        error = cache_draft_open(draft, slot->path, most_bytes);
    }
    return error;
}

static void save(const cache_slot *slot, void *handle)
{
    tn_device *device = slot->device;
    int64_t limit = config_number(device->runtime->settings.sections, "compile_cache_limit");
    cache_draft draft;
    int error = open_draft(slot, &draft, limit);
    if (!error) {
        uint32_t serial = error_serial();
        tn_status status = device->hardware->graphs.table.save(&device->stream->context, handle,
                                                               cache_draft_write, &draft);
        if (status != TN_OK && !draft.error) {
            cache_draft_discard(&draft);
            if (status != TN_DECLINED) {
                device_failure(device, status, serial);
                note(slot, TN_LOG_WARN, "was not saved: ", tn_last_error());
            }
            return;
        }
        error = cache_draft_commit(&draft, slot->path, slot->key);
        if (error == ENOENT) { /* another thread or process trimmed the folder meanwhile */
            note(slot, TN_LOG_DEBUG, "was removed before it was complete", "");
            return;
        }
    }
    if (error) {
        note_unsaved(slot, error == EFBIG ? "it is larger than compile_cache_limit or the largest "
                                            "file allowed"
                                          : strerror(error));
    } else if (limit) {
        make_room_for(slot, (int64_t)draft.bytes, limit);
    }
}

static tn_status compile(tn_device *device, const tn_subgraph *group, void **handle)
{
    uint32_t serial = error_serial();
    tn_status status =
        device->hardware->graphs.table.compile(&device->stream->context, group, handle);
    return status == TN_OK || status == TN_DECLINED ? status
                                                    : device_failure(device, status, serial);
}

static tn_status compile_in_helper(tn_device *device, const tn_subgraph *group, bool use_cache,
                                   compiled_group *out)
{
    uint32_t serial = error_serial();
    tn_status status = device->hardware->isolation->compile(
        &device->stream->context, group, use_cache, &out->handle, &out->from_cache);
    return status <= TN_DECLINED ? status : device_failure(device, status, serial);
}

/* What goes wrong with the cache is only logged, and leaves the caller's last error alone. */
static tn_status load_or_compile(const cache_slot *slot, const tn_subgraph *group,
                                 compiled_group *out)
{
    saved_error earlier = error_suspend();
    out->from_cache = load(slot, group, &out->handle);
    error_resume(earlier, true);
    if (out->from_cache) {
        return TN_OK;
    }
    TRY(device_is_lost(slot->device) ? device_check(slot->device) : TN_OK);
    TRY(compile(slot->device, group, &out->handle));
    earlier = error_suspend();
    save(slot, out->handle);
    error_resume(earlier, true);
    return TN_OK;
}

tn_status group_compile(tn_device *device, const tn_subgraph *group, bool use_cache,
                        compiled_group *out)
{
    *out = (compiled_group){0};
    if (device->hardware->isolation) {
        return compile_in_helper(device->plain, group, use_cache, out);
    }
    cache_slot slot = {.device = device->plain};
    const int64_t *build = device->plain->backend->loader->progress.build;
    if (use_cache && device->hardware->graphs.table.save && (build[0] || build[1])) {
        slot.folder = runtime_path_setting(device->runtime, "compile_cache");
    }
    tn_status keyed = slot.folder ? group_disk_key(slot.device, group, &slot.key) : TN_DECLINED;
    if (keyed != TN_DECLINED) {
        TRY(keyed);
        if (cache_folder_path(slot.folder, slot.key, slot.path)) {
            return load_or_compile(&slot, group, out);
        }
        note_unsaved(&slot, strerror(ENAMETOOLONG));
    }
    return compile(slot.device, group, &out->handle);
}

void group_release(tn_device *device, compiled_group *group)
{
    device->hardware->graphs.table.release(&device->stream->context, group->handle);
    *group = (compiled_group){0};
}
