#include "config/discovery/install_trees.h"
#include "base/platform/own_paths.h"
#include "config/paths.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TREES = 8 };

/* For each tree, the absolute path of the folder that holds libtenon. Its parent is the root. */
static char library_folders[MAX_TREES][PATH_MAX];
static int32_t tree_count;

static const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static void add_tree(const char *library_folder)
{
    for (int32_t i = 0; i < tree_count; i++) {
        if (strcmp(library_folders[i], library_folder) == 0) {
            return;
        }
    }
    if (tree_count < MAX_TREES) {
        snprintf(library_folders[tree_count++], PATH_MAX, "%s", library_folder);
    }
}

/* Writes "ROOT/NAME", where ROOT is the real path of the folder that `folder` is written in. */
static bool find_sibling(const char *folder, const char *name, char out[PATH_MAX])
{
    char parent[PATH_MAX];
    char root[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s.", (int)(last_name(folder) - folder), folder);
    return realpath(parent, root) &&
           snprintf(out, PATH_MAX, "%s/%s", root[1] ? root : "", name) < PATH_MAX;
}

/* Only a folder with the usual name makes its parent a prefix. A link in /tmp/x must not make /tmp
 * a place that plugins are loaded from. */
static void offer_library_folder(const char *folder, const char *library)
{
    (void)library;
    const char *name = last_name(folder);
    char found[PATH_MAX];
    if ((strcmp(name, "lib") == 0 || strcmp(name, "lib64") == 0) &&
        find_sibling(folder, name, found)) {
        add_tree(found);
    }
}

/* `library` is NULL for a program of Tenon's own tree. Any other program's prefix counts only if it
 * has this very library, since it may hold another Tenon. */
static void offer_program_folder(const char *folder, const char *library)
{
    char found[PATH_MAX];
    char file[PATH_MAX];
    if (strcmp(last_name(folder), "bin") == 0 && find_sibling(folder, "lib", found) &&
        (!library || (snprintf(file, sizeof file, "%s/%s", found, last_name(library)) < PATH_MAX &&
                      path_is_same_file(file, library)))) {
        add_tree(found);
    }
}

/* Offers the folder of `start` and of each link that it leads through, as written and resolved. */
static void offer_folders(const char *start, void (*offer)(const char *, const char *),
                          const char *library)
{
    link_chain chain = link_chain_begin(start);
    do {
        char folder[PATH_MAX];
        char resolved[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s", path_folder_length(chain.path), chain.path);
        offer(folder, library);
        if (realpath(strchr(chain.path, '/') ? folder : ".", resolved)) {
            offer(resolved, library);
        }
    } while (link_chain_next(&chain));
}

static bool is_in_own_tree(const char *program)
{
    char file[PATH_MAX];
    char own_folder[PATH_MAX];
    if (!realpath(program, file) || !find_sibling(library_folders[0], "bin", own_folder)) {
        return false;
    }
    file[path_folder_length(file)] = '\0';
    return strcmp(file, own_folder) == 0;
}

/* Only the link of the static library defines this symbol, so that both kinds of library can be
 * made of the same objects. */
extern const char built_as_archive __attribute__((weak, visibility("hidden")));

bool install_tree_is_absent(void)
{
    return &built_as_archive != NULL;
}

/* The paths can be relative, so they are resolved before the program can change its working
 * directory. */
__attribute__((constructor)) static void find_trees(void)
{
    if (install_tree_is_absent()) {
        return;
    }
    const char *library = own_library_path();
    const char *program = own_program_path();
    char file[PATH_MAX];
    if (!library || !realpath(library, file)) {
        return;
    }
    file[path_folder_length(file)] = '\0';
    add_tree(file);
    offer_folders(library, offer_library_folder, NULL);
    /* pkg-config's run path is "lib/pkgconfig/../../lib", where `pkgconfig` may be a link. */
    snprintf(file, sizeof file, "%s", library);
    path_drop_parents(file);
    if (path_is_same_file(file, library)) {
        offer_folders(file, offer_library_folder, NULL);
    }
    if (program) {
        offer_folders(program, offer_program_folder, is_in_own_tree(program) ? NULL : library);
    }
}

int32_t install_tree_count(void)
{
    return tree_count;
}

char *install_tree_drop_ins(arena *memory, int32_t tree)
{
    const char *folder = library_folders[tree];
    return arena_printf(memory, "%.*s" DROP_IN_FOLDER, path_folder_length(folder), folder);
}

char *install_tree_plugin(arena *memory, int32_t tree, const char *file)
{
    return arena_printf(memory, "%s/tenon/%s", library_folders[tree], file);
}
