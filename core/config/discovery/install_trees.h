/* The installed trees that hold drop-ins and plugins. The first is where libtenon's own file lies.
 * The others are prefixes of symbolic links, through which libtenon or the program was reached. */
#ifndef CORE_CONFIG_INSTALL_TREES_H
#define CORE_CONFIG_INSTALL_TREES_H

#include "base/arena.h"

#define DROP_IN_FOLDER "/share/tenon/backends.d"

/* 0 if the system does not tell where libtenon is. */
int32_t install_tree_count(void);

/* Whether this is the static library, which belongs to no tree. */
bool install_tree_is_absent(void);

/* A tree's folder of drop-ins, and a file in its folder of plugins. NULL for want of memory. */
char *install_tree_drop_ins(arena *memory, int32_t tree);
char *install_tree_plugin(arena *memory, int32_t tree, const char *file);

#endif
