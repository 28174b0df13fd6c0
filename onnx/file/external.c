#include "file/external.h"
#include "base/message.h"

#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct open_file {
    source *file;
    const char *path;
    struct open_file *next;
} open_file;

source *open_model_file(model_source *owner, const char *path)
{
    open_file *entry = ARENA_NEW(&owner->memory, open_file, 1);
    const char *kept = entry ? arena_printf(&owner->memory, "%s", path) : NULL;
    source *file = kept ? source_open(path) : NULL;
    if (file) {
        source_settle(file, path, false);
        *entry = (open_file){.file = file, .path = kept, .next = owner->files};
        owner->files = entry;
    }
    return file;
}

void model_source_map(model_source *model)
{
    for (const open_file *entry = model->files; entry; entry = entry->next) {
        if (!entry->file->mapping) {
            source_settle(entry->file, entry->path, true);
        }
    }
}

void close_model_files(model_source *owner)
{
    for (; owner->files; owner->files = owner->files->next) {
        source_close(owner->files->file);
    }
}

/* The length of a path's folder, with its last '/'. */
static size_t folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

static tn_status find_folder(external_files *files)
{
    arena *memory = &files->owner->memory;
    char real[PATH_MAX];
    if (!realpath(files->model_path, real)) {
        return system_failure("find the model's folder");
    }
    files->real_model = arena_printf(memory, "%s", real);
    const char *named =
        arena_printf(memory, "%.*s.", (int)folder_length(files->model_path), files->model_path);
    if (!files->real_model || !named) {
        return failed();
    }
    if (!realpath(named, real)) {
        return system_failure("find the model's folder");
    }
    files->folder = arena_printf(memory, "%s%s", real, real[1] ? "/" : "");
    return files->folder ? TN_OK : failed();
}

static bool climbs(const char *location)
{
    for (const char *dots = location; (dots = strstr(dots, "..")); dots++) {
        if ((dots == location || dots[-1] == '/') && (!dots[2] || dots[2] == '/')) {
            return true;
        }
    }
    return false;
}

/* Whether a path lies under "blobs/" in the folder that is the first `length` bytes of another. */
static bool is_blob_of(const char *path, const char *folder, size_t length)
{
    return strncmp(path, folder, length) == 0 && strncmp(path + length, "/blobs/", 7) == 0;
}

/* In Hugging Face's cache each file under HUB/REPOSITORY/snapshots/ is a link into
 * HUB/REPOSITORY/blobs/, which may lead on into HUB/blobs/. */
static bool is_cached_blob(const char *path, const char *folder, const char *snapshots)
{
    size_t repository = (size_t)(snapshots - folder);
    const char *hub_end = memrchr(folder, '/', repository);
    return is_blob_of(path, folder, repository) ||
           (hub_end && is_blob_of(path, folder, (size_t)(hub_end - folder)));
}

static bool belongs_to_model(const external_files *files, const char *location, const char *real)
{
    if (strncmp(real, files->folder, strlen(files->folder)) == 0) {
        return true;
    }
    /* A model that is a link may have the same data as the file that it leads to. */
    size_t length = folder_length(files->real_model);
    if (strncmp(real, files->real_model, length) == 0 && strcmp(real + length, location) == 0) {
        return true;
    }
    for (const char *at = files->folder; (at = strstr(at, "/snapshots/")); at++) {
        if (is_cached_blob(files->real_model, files->folder, at) &&
            is_cached_blob(real, files->folder, at)) {
            return true;
        }
    }
    return false;
}

static tn_status resolve(external_files *files, const char *location, char real[PATH_MAX])
{
    if (location[0] == '/' || climbs(location)) {
        return malformed("it leads outside the model's folder: expected a relative path without "
                         "'..'");
    }
    if (!files->folder && find_folder(files) != TN_OK) {
        return failed();
    }
    char named[PATH_MAX];
    if (snprintf(named, sizeof named, "%s%s", files->folder, location) >= (int)sizeof named) {
        return malformed("its path is past the limit of %d bytes", PATH_MAX - 1);
    }
    if (!realpath(named, real)) {
        return system_failure("open the file");
    }
    return belongs_to_model(files, location, real)
               ? TN_OK
               : malformed("a link leads outside the model's folder");
}

typedef struct named_file {
    const char *name;
    source *file;
} named_file;

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const named_file *)a)->name, ((const named_file *)b)->name);
}

static source *look_up(void *const *tree, const char *name)
{
    named_file *const *known = tfind(&(named_file){.name = name}, tree, compare_names);
    return known ? (*known)->file : NULL;
}

/* Gives the file back, or NULL after a failure, which may be the one that left it NULL. */
static source *remember(arena *memory, void **tree, const char *name, source *file)
{
    named_file *entry = file ? ARENA_NEW(memory, named_file, 1) : NULL;
    if (!entry) {
        return NULL;
    }
    *entry = (named_file){arena_printf(memory, "%s", name), file};
    if (entry->name && !tsearch(entry, tree, compare_names)) {
        (void)out_of_memory();
        return NULL;
    }
    return entry->name ? file : NULL;
}

source *find_external_file(external_files *files, const char *location)
{
    source *file = look_up(&files->by_location, location);
    if (file) {
        return file;
    }
    if (++files->count > MAX_EXTERNAL_FILES) {
        (void)malformed("the model is past the limit of %d external files", MAX_EXTERNAL_FILES);
        return NULL;
    }
    char real[PATH_MAX];
    if (resolve(files, location, real) != TN_OK) {
        return NULL;
    }
    arena *memory = &files->owner->memory;
    file = look_up(&files->by_path, real);
    if (!file) {
        file = remember(memory, &files->by_path, real, open_model_file(files->owner, real));
    }
    return remember(memory, &files->by_location, location, file);
}

static void leave_entry(void *entry)
{
    (void)entry;
}

void forget_external_files(external_files *files)
{
    tdestroy(files->by_location, leave_entry);
    tdestroy(files->by_path, leave_entry);
    files->by_location = files->by_path = NULL;
}
