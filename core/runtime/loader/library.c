#include "runtime/loader/library.h"
#include "base/compiler.h"
#include "base/lock.h"
#include "base/platform/shared_object.h"
#include "base/sized.h"
#include "runtime/loader/plugin_table.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef const tn_plugin *(*entry_point)(uint32_t host_abi, const tn_host *host);

/* An entry point usually stores the host's table in a global, which other threads may be reading
 * by the time that a second backend wants the library. So each is called until it succeeds once. */
static struct entered_library {
    struct entered_library *next;
    entry_point entry;
    const tn_plugin *table; /* NULL until then */
    /* Of the file that was loaded. Its code stays in use even if that file is replaced. */
    int64_t build[2];
    atomic_int exit_renewals;
} * entered;
static lock entered_lock;

__attribute__((constructor)) static void make_lock(void)
{
    lock_init(&entered_lock, LOCK_PLUGIN_ENTRY, NULL);
}

static tn_status check_file(const char *path, load_progress *progress)
{
    progress->stage = TN_STAGE_FIND;
    progress->advice = "install the plugin, correct 'library', or set 'enabled = false'";
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 && errno == EACCES) {
        progress->advice =
            "let this user read the plugin and enter its folders, or set 'enabled = false'";
    }
    if (file < 0) {
        return errno == ENOENT
                   ? fail(TN_ERR_PLUGIN, "the library is not found: no such file")
                   : fail(TN_ERR_PLUGIN, "cannot open the library: %s", strerror(errno));
    }
    struct stat facts = {0};
    tn_status status = TN_OK;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        status = fail(TN_ERR_PLUGIN, "expected a shared object, got a %s",
                      S_ISDIR(facts.st_mode) ? "directory" : "special file");
    } else {
        progress->stage = TN_STAGE_LINK;
        progress->build[0] = facts.st_size;
        progress->build[1] = (int64_t)((uint64_t)facts.st_mtim.tv_sec * 1000000000 +
                                       (uint64_t)facts.st_mtim.tv_nsec);
        status = shared_object_check(file, (uint64_t)facts.st_size, &progress->advice);
    }
    close(file);
    return status;
}

static struct entered_library *find_or_add(entry_point entry, const load_progress *progress)
{
    for (struct entered_library *known = entered; known; known = known->next) {
        if (known->entry == entry) {
            return known;
        }
    }
    struct entered_library *library = malloc(sizeof *library);
    if (!library) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "the host has no memory left to load it");
    }
    *library = (struct entered_library){
        .next = entered, .entry = entry, .build = {progress->build[0], progress->build[1]}};
    entered = library;
    return library;
}

static const tn_plugin *enter_locked(entry_point entry, const tn_host *host,
                                     load_progress *progress)
{
    struct entered_library *library = find_or_add(entry, progress);
    if (!library) {
        return NULL;
    }
    memcpy(progress->build, library->build, sizeof library->build);
    progress->exit_renewals = &library->exit_renewals;
    uint32_t serial = error_serial();
    if (!library->table && !(library->table = entry(TN_ABI_VERSION, host))) {
        if (serial == error_serial()) {
            return fail_null(TN_ERR_PLUGIN, "tn_plugin_entry gave no table, and no reason");
        }
        plugin_failure(tn_last_status(), serial);
    }
    return library->table;
}

static tn_status copy_table(const tn_plugin *theirs, tn_plugin *table, load_progress *progress)
{
    progress->advice = "report this to the plugin's author";
    if (!TN_HAS_FIELD(theirs, tn_plugin, abi)) {
        return fail(TN_ERR_PLUGIN, "its table has the size %u; expected sizeof(tn_plugin)",
                    theirs->size);
    }
    progress->abi = theirs->abi;
    if (TN_ABI_MAJOR(theirs->abi) != TN_ABI_MAJOR(TN_ABI_VERSION)) {
        progress->advice = "build the plugin against this Tenon, or install a matching pair";
        return fail(TN_ERR_PLUGIN,
                    "it was built for plugin ABI %u.%u, and this Tenon has ABI %u.%u",
                    TN_ABI_MAJOR(theirs->abi), TN_ABI_MINOR(theirs->abi),
                    TN_ABI_MAJOR(TN_ABI_VERSION), TN_ABI_MINOR(TN_ABI_VERSION));
    }
    if (theirs->size % sizeof(void *) != 0) {
        return fail(TN_ERR_PLUGIN, "its table has the size %u, which ends inside a slot",
                    theirs->size);
    }
    sized_read(table, sizeof *table, theirs);
    const struct {
        const char *name;
        bool present;
    } required[] = {{"list_devices", table->list_devices},
                    {"allocate", table->allocate},
                    {"free", table->free},
                    {"upload", table->upload},
                    {"download", table->download}};
    for (size_t i = 0; i < COUNT_OF(required) && !progress->is_engine; i++) {
        if (!required[i].present) {
            return fail(TN_ERR_PLUGIN, "the required slot '%s' of its table is NULL",
                        required[i].name);
        }
    }
    plugin_fill_defaults(table);
    return TN_OK;
}

static tn_status enter(entry_point entry, const tn_host *host, tn_plugin *table,
                       load_progress *progress)
{
    progress->advice = "see the plugin's documentation";
    lock_acquire(&entered_lock);
    const tn_plugin *theirs = enter_locked(entry, host, progress);
    lock_release(&entered_lock);
    if (!theirs) {
        return failed();
    }
    progress->stage = TN_STAGE_TABLE;
    return copy_table(theirs, table, progress);
}

static tn_status link_and_enter(const char *path, const tn_host *host, tn_plugin *table,
                                load_progress *progress)
{
    void *library = shared_object_load(path, &progress->advice);
    if (!library) {
        return failed();
    }
    progress->stage = TN_STAGE_ENTRY;
    entry_point entry = (entry_point)dlsym(library, "tn_plugin_entry");
    if (!entry) {
        progress->advice = "set 'library' to a Tenon plugin; one that includes <tenon/plugin.h> "
                           "exports the function that it declares";
        return fail(TN_ERR_PLUGIN, "it has no entry point: tn_plugin_entry is not exported");
    }
    return enter(entry, host, table, progress);
}

tn_status library_open(const char *path, const tn_host *host, tn_plugin *table,
                       load_progress *progress)
{
    if (!*path) {
        progress->stage = TN_STAGE_FIND;
        progress->advice = "link the plugin in and call tn_register_backend, or set 'library' to "
                           "its path";
        return fail(TN_ERR_PLUGIN, "the static library has no folder of plugins to find it in");
    }
    tn_status status = check_file(path, progress);
    if (status == TN_OK) {
        status = link_and_enter(path, host, table, progress);
    }
    if (status != TN_OK) {
        error_prefix("%s", path);
    }
    return status;
}

tn_status library_open_linked(const tn_linked_backend *linked, const tn_host *host,
                              tn_plugin *table, load_progress *progress)
{
    progress->stage = TN_STAGE_ENTRY;
    shared_object_build_id((const void *)linked->entry, progress->build);
    return enter(linked->entry, host, table, progress);
}
