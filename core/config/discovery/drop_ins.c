#include "config/discovery/drop_ins.h"
#include "base/error.h"
#include "base/log.h"
#include "base/platform/environment.h"
#include "base/text/spelling.h"
#include "config/discovery/install_trees.h"
#include "config/discovery/registry.h"
#include "config/paths.h"
#include "config/schema.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static int is_drop_in(const struct dirent *file)
{
    const char *extension = strrchr(file->d_name, '.');
    return file->d_name[0] != '.' && extension && same_word(extension, ".ini");
}

/* alphasort would follow the program's locale. */
static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* A prefix that is made of symbolic links shows another tree's drop-in a second time. Such a file
 * is read once, in the last folder that has it. */
static bool comes_again(const config_folder *folder, const char *path, const char *name)
{
    for (const config_folder *later = folder->next; later; later = later->next) {
        char other[PATH_MAX];
        if (snprintf(other, sizeof other, "%s/%s", later->path, name) < PATH_MAX &&
            path_is_same_file(path, other)) {
            return true;
        }
    }
    return false;
}

static tn_status read_drop_in(reading *state, const config_folder *folder, const char *name)
{
    config *settings = state->settings;
    const char *path = arena_printf(&settings->memory, "%s/%s", folder->path, name);
    if (!path) {
        return failed();
    }
    if (comes_again(folder, path, name)) {
        return TN_OK;
    }
    struct stat file;
    if (stat(path, &file) == 0 && S_ISFIFO(file.st_mode)) {
        error_set(TN_ERR_CONFIG, "%s: expected a file, got a pipe", path);
        return reading_tolerate(state, RANK_DROP_IN, "the drop-in is skipped");
    }
    log_write(config_log_level(settings), TN_LOG_DEBUG, "reading the drop-in %s", path);
    return reading_add_file(state, path, NULL, RANK_DROP_IN);
}

static tn_status read_folder(reading *state, const config_folder *folder)
{
    log_write(config_log_level(state->settings), TN_LOG_DEBUG, "looking for drop-ins in %s",
              folder->path);
    struct dirent **files = NULL;
    int count = scandir(folder->path, &files, is_drop_in, by_name);
    if (count < 0) {
        if (errno == ENOENT && !folder->must_exist) {
            return TN_OK;
        }
        error_set(errno == ENOMEM ? TN_ERR_OUT_OF_MEMORY : TN_ERR_CONFIG,
                  "%s: cannot read the drop-in folder: %s", folder->path, strerror(errno));
        return reading_tolerate(state, RANK_DROP_IN, "it is skipped");
    }
    tn_status status = TN_OK;
    for (int i = 0; i < count; i++) {
        status = status == TN_OK ? read_drop_in(state, folder, files[i]->d_name) : status;
        free(files[i]);
    }
    free(files);
    return status;
}

/* `path` is NULL after a failure. */
static tn_status add_folder(reading *state, const char *path, bool must_exist)
{
    config *settings = state->settings;
    config_folder *folder = path ? arena_zeroed(&settings->memory, sizeof *folder) : NULL;
    if (!folder) {
        return reading_tolerate(state, RANK_DROP_IN, "its drop-ins are skipped");
    }
    *folder = (config_folder){.path = path, .must_exist = must_exist};
    config_folder **link = &settings->drop_in_folders;
    while (*link) {
        link = &(*link)->next;
    }
    *link = folder;
    return TN_OK;
}

static tn_status list_folders_of_program(reading *state)
{
    for (const registered *folder = registered_folders(); folder; folder = folder->next) {
        TRY(add_folder(state, folder->name, true));
    }
    const char *const *own = state->options->drop_in_folders;
    for (int32_t i = 0; i < state->options->drop_in_folder_count; i++) {
        const char *path = path_of_folder(&state->settings->memory, own ? own[i] : NULL);
        TRY(path ? add_folder(state, path, true) : named_status(failed(), "drop_in_folders"));
    }
    return TN_OK;
}

static tn_status list_folders(reading *state)
{
    if (state->settings->sealed) {
        return list_folders_of_program(state);
    }
    arena *memory = &state->settings->memory;
    for (int32_t tree = 0; tree < install_tree_count(); tree++) {
        TRY(add_folder(state, install_tree_drop_ins(memory, tree), false));
    }
    TRY(list_folders_of_program(state));
    TRY(add_folder(state, "/etc/tenon/backends.d", false));
    const char *variable = environment_value("TENON_BACKENDS_PATH");
    char *rest = arena_copy(memory, variable ? variable : "");
    if (!rest) {
        return failed();
    }
    for (const char *folder = NULL; (folder = strsep(&rest, ":"));) {
        /* Unlike in PATH, an empty item is not the working directory. */
        if (*folder) {
            TRY(add_folder(state, path_resolve(memory, folder, NULL), true));
        }
    }
    return TN_OK;
}

tn_status drop_ins_read(reading *state)
{
    TRY(list_folders(state));
    for (const config_folder *folder = state->settings->drop_in_folders; folder;
         folder = folder->next) {
        TRY(read_folder(state, folder));
    }
    return TN_OK;
}

tn_status drop_ins_read_linked(reading *state, const tn_linked_backend *backend)
{
    config *settings = state->settings;
    char *header = arena_printf(&settings->memory, "backend.%s", backend->name);
    const config_origin origin = {
        .rank = RANK_DROP_IN,
        .source = arena_printf(&settings->memory, "linked backend %s", backend->name)};
    if (!header || !origin.source) {
        return failed();
    }
    TRY(reading_add_file(state, origin.source, backend->drop_in, RANK_DROP_IN));
    config_section *section = schema_section(settings, header, origin);
    return section ? schema_set(settings, section, "library", backend->name, origin) : failed();
}
