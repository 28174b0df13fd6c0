/* Working with the paths of files. */
#ifndef CORE_CONFIG_PATHS_H
#define CORE_CONFIG_PATHS_H

#include "base/arena.h"

#include <limits.h>
#include <tenon/status.h>

/* The length of what comes before the last slash; 0 if there is none. */
int path_folder_length(const char *path);

bool path_starts_at_home(const char *path);

/* Whether both paths lead to one file. */
bool path_is_same_file(const char *a, const char *b);

/* An absolute form of `path`, which a later chdir does not change. A relative one starts at the
 * folder of the absolute path `file`, or with NULL at the working directory. "~/" is the home.
 * The result is NULL after a failure. */
char *path_resolve(arena *memory, const char *path, const char *file);

/* An absolute form of a folder that the program names, in which nothing is expanded. It is NULL,
 * after a failure, unless the folder exists. */
char *path_of_folder(arena *memory, const char *folder);

/* The path of `name` in the XDG folder that `variable` gives, which is otherwise `usual` under the
 * home. It is NULL if there is neither. */
tn_status path_of_user(arena *memory, const char *variable, const char *usual, const char *name,
                       const char **path);

/* Makes the folder and its parents, for this user alone. Gives 0 or an errno. */
int path_make_folders(const char *folder);

/* Removes each "NAME/.." from an absolute path as text, without following links. */
void path_drop_parents(char *path);

/* A path, and in turn the target of each symbolic link that it leads through. */
typedef struct link_chain {
    char path[PATH_MAX];
    int links;
} link_chain;

link_chain link_chain_begin(const char *path);

/* Moves on to the link's target; false if the path is no link. */
bool link_chain_next(link_chain *chain);

#endif
