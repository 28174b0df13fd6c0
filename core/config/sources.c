/* Finds and reads the sources of the config. The program's overrides are read first, since they
 * excuse bad values elsewhere. The drop-ins are last, since the others settle `discover` and `log`.
 * Ranks, and not this order, decide which value wins. */
#include "base/compiler.h"
#include "base/layer_table.h"
#include "base/log.h"
#include "base/platform/environment.h"
#include "base/sized.h"
#include "config/ini_file.h"
#include "config/install_trees.h"
#include "config/paths.h"
#include "config/plugin_search.h"
#include "config/references.h"
#include "config/registry.h"
#include "config/schema.h"
#include "config/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A key that a file sets twice. It is reported once `log` is known. */
typedef struct repeat {
    struct repeat *next;
    const char *key;
    config_origin origin;
    int32_t earlier_line;
} repeat;

typedef struct reading {
    config *settings;
    const tn_runtime_options *options;
    repeat *repeats;
    bool is_strict; /* about drop-ins too */
} reading;

/* What is an error in the config file is a warning in a drop-in. */
static tn_status tolerate(const reading *state, source_rank rank, const char *consequence)
{
    if (rank != RANK_DROP_IN || state->is_strict || failed() == TN_ERR_OUT_OF_MEMORY) {
        return failed();
    }
    config_warn(state->settings, consequence);
    return TN_OK;
}

static tn_status apply_pair(reading *state, config_section *section, const ini_item *item,
                            config_origin origin)
{
    const config_entry *earlier = config_find(section, item->name);
    if (earlier && earlier->origin.source == origin.source) {
        repeat *again = arena_zeroed(&state->settings->memory, sizeof *again);
        if (!again) {
            return failed();
        }
        *again = (repeat){state->repeats, item->name, origin, earlier->origin.line};
        state->repeats = again;
    }
    return schema_set(state->settings, section, item->name, item->value, origin);
}

/* Moves the [device.*] sections to the end, since whether a drop-in may hold one depends on its
 * [backend.*] sections. */
static void put_devices_last(ini_item **items)
{
    ini_item *devices = NULL, **devices_end = &devices;
    bool in_device = false;
    while (*items) {
        ini_item *item = *items;
        in_device = item->value ? in_device : strncmp(item->name, "device", strlen("device")) == 0;
        if (in_device) {
            *items = item->next;
            item->next = NULL;
            *devices_end = item;
            devices_end = &item->next;
        } else {
            items = &item->next;
        }
    }
    *items = devices;
}

/* With a `text`, `path` is only its name. */
static tn_status read_file(reading *state, const char *path, const char *text, source_rank rank)
{
    config *settings = state->settings;
    ini_item *items = NULL;
    if (ini_file_read(&settings->memory, path, text, &items) != TN_OK) {
        return tolerate(state, rank, "the drop-in is skipped");
    }
    if (items && items->value) {
        error_set(TN_ERR_CONFIG, "%s:%d: expected a section such as [%s] above the key '%s'", path,
                  items->line, rank == RANK_DROP_IN ? "backend.NAME" : "tenon", items->name);
        return tolerate(state, rank, "the drop-in is skipped");
    }
    if (rank == RANK_DROP_IN) {
        put_devices_last(&items);
    }
    config_section *section = NULL;
    tn_status status = TN_OK;
    for (const ini_item *item = items; item && status == TN_OK; item = item->next) {
        config_origin origin = {.rank = rank, .line = item->line, .source = path};
        if (!item->value) {
            section = schema_section(settings, item->name, origin);
            status = section ? TN_OK : tolerate(state, rank, "the section is skipped");
        } else if (section && apply_pair(state, section, item, origin) != TN_OK) {
            status = tolerate(state, rank, "the key is skipped");
        }
    }
    return status;
}

static bool may_exist(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR && errno != EACCES);
}

static tn_status find_file(config *settings, const char *given)
{
    if (given) {
        if (!*given) {
            return fail(TN_ERR_CONFIG, "expected the path of a config file, got an empty string");
        }
        TRY(config_check_path(settings, given));
        settings->path = path_resolve(&settings->memory, given, NULL);
        return settings->path ? TN_OK : failed();
    }
    const char *path = NULL;
    TRY(path_of_user(&settings->memory, "XDG_CONFIG_HOME", ".config", "tenon/tenon.ini", &path));
    settings->path = path && may_exist(path) ? path : NULL;
    if (!settings->path && may_exist("/etc/tenon/tenon.ini")) {
        settings->path = "/etc/tenon/tenon.ini";
    }
    return TN_OK;
}

static tn_status read_config_file(reading *state)
{
    const char *given = state->options->config_path, *text = state->options->config_text;
    if (given && text) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected config_path or config_text, got both");
    }
    if (text) {
        return read_file(state, "config text", text, RANK_FILE);
    }
    if (!given && state->settings->sealed) {
        return TN_OK;
    }
    const char *variable = given ? NULL : environment_value("TENON_CONFIG");
    tn_status status = find_file(state->settings, given ? given : variable);
    if (status == TN_OK && state->settings->path) {
        status = read_file(state, state->settings->path, NULL, RANK_FILE);
    }
    if (status != TN_OK && variable) {
        error_prefix("TENON_CONFIG");
    }
    return status;
}

static tn_status read_environment(config *settings)
{
    static const char *const variables[][2] = {{"TENON_COLLECTIVES", "collectives"},
                                               {"TENON_COLLECTIVE_TIMEOUT", "collective_timeout"},
                                               {"TENON_COMPILE_CACHE", "compile_cache"},
                                               {"TENON_DEVICE", "device"},
                                               {"TENON_FALLBACK", "fallback"},
                                               {"TENON_LAYERS", "layers"},
                                               {"TENON_LOG", "log"},
                                               {"TENON_PRECISION", "precision"}};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = environment_value(variables[i][0]);
        if (!value) {
            continue;
        }
        char *copy = arena_copy(&settings->memory, value);
        config_origin origin = {.rank = RANK_ENVIRONMENT, .source = variables[i][0]};
        if (!copy || schema_set(settings, settings->sections, variables[i][1], text_trim(copy),
                                origin) != TN_OK) {
            return failed();
        }
    }
    return TN_OK;
}

static tn_status read_override(config *settings, const tn_config_entry *given)
{
    tn_config_entry entry = {0};
    if (given) {
        sized_read(&entry, sizeof entry, given);
    }
    if (!entry.section || !entry.key || !entry.value) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected an override with its size, section, key and value set");
    }
    arena *memory = &settings->memory;
    char *header = arena_copy(memory, entry.section);
    char *key = arena_copy(memory, entry.key);
    const char *value = arena_copy(memory, entry.value);
    config_origin origin = {.rank = RANK_PROGRAM,
                            .source = arena_copy(memory, entry.source ? entry.source : "program")};
    if (!header || !key || !value || !origin.source) {
        return failed();
    }
    config_section *section = schema_section(settings, text_lower(header), origin);
    return section ? schema_set(settings, section, text_lower(key), value, origin) : failed();
}

static tn_status read_overrides(config *settings, const tn_config_entry *const *overrides,
                                int32_t count)
{
    tn_status status = TN_OK;
    for (int32_t i = 0; i < count && status == TN_OK; i++) {
        status = read_override(settings, overrides ? overrides[i] : NULL);
    }
    return status;
}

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

/* A prefix of links shows a tree's drop-in again. It is read once, where it is seen last. */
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
        return tolerate(state, RANK_DROP_IN, "the drop-in is skipped");
    }
    log_write(config_log_level(settings), TN_LOG_DEBUG, "reading the drop-in %s", path);
    return read_file(state, path, NULL, RANK_DROP_IN);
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
        return tolerate(state, RANK_DROP_IN, "it is skipped");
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
        return tolerate(state, RANK_DROP_IN, "its drop-ins are skipped");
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

static tn_status read_drop_ins(reading *state)
{
    TRY(list_folders(state));
    for (const config_folder *folder = state->settings->drop_in_folders; folder;
         folder = folder->next) {
        TRY(read_folder(state, folder));
    }
    return TN_OK;
}

/* It comes after the other drop-ins, so that it replaces an installed plugin of its name. */
static tn_status read_linked(reading *state, const tn_linked_backend *backend)
{
    config *settings = state->settings;
    char *header = arena_printf(&settings->memory, "backend.%s", backend->name);
    const config_origin origin = {
        .rank = RANK_DROP_IN,
        .source = arena_printf(&settings->memory, "linked backend %s", backend->name)};
    if (!header || !origin.source) {
        return failed();
    }
    TRY(read_file(state, origin.source, backend->drop_in, RANK_DROP_IN));
    config_section *section = schema_section(settings, header, origin);
    return section ? schema_set(settings, section, "library", backend->name, origin) : failed();
}

static tn_status begin(config *settings)
{
    char header[] = "tenon";
    return schema_section(settings, header, (config_origin){.source = "default"}) ? TN_OK
                                                                                  : failed();
}

tn_status config_check_linked(const tn_linked_backend *backend)
{
    config settings = {.sealed = true};
    reading state = {.settings = &settings, .is_strict = true};
    tn_status status = begin(&settings) == TN_OK ? read_linked(&state, backend) : failed();
    if (status == TN_OK && *backend->drop_in) {
        status = references_check_linked(&settings, backend->name);
    }
    arena_free(&settings.memory);
    return status;
}

static tn_status read_sources(reading *state)
{
    config *settings = state->settings;
    TRY(begin(settings));
    TRY(read_overrides(settings, state->options->overrides, state->options->override_count));
    TRY(read_config_file(state));
    TRY(settings->sealed ? TN_OK : read_environment(settings));
    TRY(config_number(settings->sections, "discover") ? read_drop_ins(state) : TN_OK);
    for (const registered *linked = registered_backends(); linked; linked = linked->next) {
        TRY(read_linked(state, &linked->backend));
    }
    return TN_OK;
}

/* A layer that would choose a file by itself must be told one. */
static tn_status check_sealed_layers(const config *settings)
{
    const config_entry *chosen = config_find(settings->sections, "layers");
    for (int32_t i = 0; i < MAX_LAYERS; i++) {
        const op_layer *layer = &op_layers[i];
        if ((chosen->number & layer_bit(i)) && layer->has_default_file &&
            !config_find(settings->sections, layer->path_keys[0])) {
            error_set(TN_ERR_CONFIG,
                      "a sealed runtime writes only files that are named, so '%s' needs the key %s",
                      layer->name, layer->path_keys[0]);
            config_blame(&chosen->origin, chosen->key);
            return TN_ERR_CONFIG;
        }
    }
    return TN_OK;
}

tn_status config_load(config *settings, const tn_runtime_options *options)
{
    reading state = {.settings = settings, .options = options};
    settings->sealed = options->sealed;
    TRY(read_sources(&state));
    TRY(settings->sealed ? check_sealed_layers(settings) : TN_OK);
    tn_log_level level = config_log_level(settings);
    log_write(level, TN_LOG_DEBUG, "the config file is %s",
              settings->path ? settings->path : "absent");
    for (const repeat *again = state.repeats; again; again = again->next) {
        log_write(level, TN_LOG_WARN, "%s:%d: '%s' was already set on line %d (the later counts)",
                  again->origin.source, again->origin.line, again->key, again->earlier_line);
    }
    TRY(plugin_search_all(settings));
    return references_check(settings);
}
