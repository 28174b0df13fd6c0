#include "config/discovery/plugin_search.h"
#include "base/error.h"
#include "config/discovery/install_trees.h"
#include "config/discovery/registry.h"
#include "config/paths.h"
#include "config/text.h"

#include <string.h>
#include <unistd.h>

enum { MAX_PLACES = 32 };

/* Where a plugin may be, in order. */
typedef struct places {
    arena *memory;
    const char *paths[MAX_PLACES];
    int count;
} places;

/* `path` is NULL after a failure. */
static tn_status add_place(places *list, const char *path)
{
    if (!path) {
        return failed();
    }
    for (int i = 0; i < list->count; i++) {
        if (strcmp(list->paths[i], path) == 0) {
            return TN_OK;
        }
    }
    if (list->count < MAX_PLACES) {
        list->paths[list->count++] = path;
    }
    return TN_OK;
}

/* The system takes ".." from a linked folder's target. This takes it from the link. */
static tn_status add_lexical_place(places *list, const char *path, const char *file)
{
    char *above = arena_copy(list->memory, file);
    if (!above) {
        return failed();
    }
    for (; strncmp(path, "../", 3) == 0; path += 3) {
        above[path_folder_length(above)] = '\0';
    }
    return add_place(list, path_resolve(list->memory, path, above));
}

/* A path starts beside the file that holds it, or beside any link on the way to that file. */
static tn_status list_for_path(places *list, const config_entry *library)
{
    if (!origin_file(&library->origin)) {
        return add_place(list, library->path);
    }
    link_chain chain = link_chain_begin(library->origin.source);
    do {
        TRY(add_place(list, path_resolve(list->memory, library->value, chain.path)));
        TRY(add_lexical_place(list, library->value, chain.path));
    } while (link_chain_next(&chain));
    return TN_OK;
}

/* A name is sought in the installed trees, and then in the tree that the drop-in belongs to. The
 * trees after the first depend on how the program was started, so a sealed runtime leaves them. */
static tn_status list_for_name(places *list, const config *settings, const char *name,
                               const char *drop_in)
{
    const char *file =
        strstr(name, ".so") ? name : arena_printf(list->memory, "libtenon-%s.so", name);
    if (!file) {
        return failed();
    }
    for (int32_t tree = 0; tree < install_tree_count() && !(settings->sealed && tree > 0); tree++) {
        TRY(add_place(list, install_tree_plugin(list->memory, tree, file)));
    }
    link_chain chain = link_chain_begin(drop_in ? drop_in : "");
    do {
        int root = path_folder_length(chain.path) - (int)strlen(DROP_IN_FOLDER);
        if (root >= 0 && strncmp(chain.path + root, DROP_IN_FOLDER, strlen(DROP_IN_FOLDER)) == 0) {
            TRY(add_place(list,
                          arena_printf(list->memory, "%.*s/lib/tenon/%s", root, chain.path, file)));
        }
    } while (link_chain_next(&chain));
    return list->count || install_tree_is_absent()
               ? TN_OK
               : fail(TN_ERR_CONFIG, "cannot find the folder that libtenon was loaded from");
}

static const char *first_that_exists(const places *list)
{
    for (int i = 0; i < list->count; i++) {
        if (access(list->paths[i], F_OK) == 0) {
            return list->paths[i];
        }
    }
    return NULL;
}

bool plugin_search_is_named(const char *library, const char *name)
{
    static const char prefix[] = "libtenon-";
    const size_t start = strlen(prefix), length = strlen(name);
    return strcmp(library, name) == 0 ||
           (strncmp(library, prefix, start) == 0 && strncmp(library + start, name, length) == 0 &&
            strcmp(library + start + length, ".so") == 0);
}

static tn_status search(config *settings, config_section *section)
{
    arena *memory = &settings->memory;
    config_entry *library = config_find(section, "library");
    for (const registered *linked = registered_backends(); linked; linked = linked->next) {
        if (plugin_search_is_named(library->value, linked->name)) {
            section->linked = &linked->backend;
            library->path = "(linked in)";
            return TN_OK;
        }
    }
    places list = {.memory = memory};
    TRY(strchr(library->value, '/')
            ? list_for_path(&list, library)
            : list_for_name(&list, settings, library->value, section->drop_in));
    library->path = first_that_exists(&list);
    if (library->path) {
        return TN_OK;
    }
    library->path = list.count ? list.paths[0] : "";
    for (int i = 1; i < list.count; i++) {
        TRY(config_append(memory, &section->also_searched, list.paths[i]));
    }
    return TN_OK;
}

/* Any key of a plugin's may turn out to be a path when the plugin loads. By then the program may
 * have another working directory or home. */
static tn_status fix_paths(config *settings, config_section *section)
{
    for (config_entry *entry = section->entries; entry; entry = entry->next) {
        const char *file = origin_file(&entry->origin);
        if (!entry->was_read && (path_starts_at_home(entry->value) ? !settings->sealed : !file)) {
            entry->path = path_resolve(&settings->memory, entry->value, file);
            TRY(!entry->path && failed() == TN_ERR_OUT_OF_MEMORY ? failed() : TN_OK);
        }
    }
    return TN_OK;
}

const char *plugin_search_file(const config *settings, arena *memory, const config_entry *entry)
{
    if (!*entry->value) {
        return fail_null(TN_ERR_CONFIG, "expected a path, got nothing");
    }
    if (entry->path) {
        return entry->path;
    }
    if (config_check_path(settings, entry->value) != TN_OK) {
        return NULL;
    }
    if (!origin_file(&entry->origin)) {
        return fail_null(TN_ERR_CONFIG, "%s: cannot find the working directory", entry->value);
    }
    places list = {.memory = memory};
    if (list_for_path(&list, entry) != TN_OK) {
        return NULL;
    }
    const char *found = first_that_exists(&list);
    return found ? found : list.paths[0];
}

const char *plugin_search_engine(arena *memory, const config *settings, const char *name)
{
    places list = {.memory = memory};
    char *file = arena_printf(memory, "libtenon-%s.so", name);
    if (!file || list_for_name(&list, settings, text_lower(file), NULL) != TN_OK) {
        return NULL;
    }
    const char *found = first_that_exists(&list);
    return found ? found : list.count ? list.paths[0] : "";
}

tn_status plugin_search_all(config *settings)
{
    for (config_section *section = settings->sections; section; section = section->next) {
        if (section->type == SECTION_BACKEND) {
            TRY(search(settings, section));
            TRY(fix_paths(settings, section));
        }
    }
    return TN_OK;
}
