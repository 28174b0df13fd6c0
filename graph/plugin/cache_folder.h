/* The folder of the compile cache, which any number of processes share without a lock. */
#ifndef GRAPH_CACHE_FOLDER_H
#define GRAPH_CACHE_FOLDER_H

#include "graph/plugin/digest.h"

#include <limits.h>

/* The path of a key's file; false if that is too long. */
bool cache_folder_path(const char *folder, digest key, char path[PATH_MAX]);

/* How much of the limit a file takes. A small one counts as more than its size, which bounds the
 * number of files too. */
int64_t cache_folder_cost(int64_t file_bytes, int64_t limit);

/* If its files take more than the limit, removes those that were used longest ago. It leaves alone
 * what the cache did not write. Gives how much may be added before it should be called again. */
int64_t cache_folder_trim(const char *folder, int64_t limit);

#endif
