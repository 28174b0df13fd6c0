/* Where things are. Each function gives NULL after recording why. */
#ifndef CORE_CONFIG_PATHS_H
#define CORE_CONFIG_PATHS_H

#include "base/arena.h"

/* A variable's value; NULL if it is unset or empty, or the program has raised privileges. This one
 * records nothing. */
const char *environment_value(const char *name);

/* `relative` under the root of the tree that this library was loaded from. */
char *path_in_tree(arena *memory, const char *relative);

/* `name` in the installed plugin folder. */
char *path_of_plugin(arena *memory, const char *name);

/* An absolute form of `path`, which a later chdir does not change. A relative one starts at the
 * folder of the absolute path `file`, or with NULL at the working directory. "~/" is the home. */
char *path_resolve(arena *memory, const char *path, const char *file);

#endif
