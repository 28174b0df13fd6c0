/* Choosing cases and benchmarks by name. */
#ifndef CLI_CHECK_FILTER_H
#define CLI_CHECK_FILTER_H

#include <stdbool.h>

/* `filter` is shell patterns with commas between them, or NULL for everything. A pattern selects a
 * name if it matches all of it, or all of it before a slash. */
bool filter_selects(const char *filter, const char *name);

#endif
