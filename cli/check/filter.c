#include "check/filter.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

bool filter_selects(const char *filter, const char *name)
{
    if (!filter) {
        return true;
    }
    while (*(filter += strspn(filter, ", ")) != '\0') {
        char pattern[256];
        size_t length = strcspn(filter, ", ");
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, filter);
        if (fnmatch(pattern, name, FNM_LEADING_DIR | FNM_CASEFOLD) == 0) {
            return true;
        }
        filter += length;
    }
    return false;
}
