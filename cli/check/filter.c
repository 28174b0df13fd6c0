#include "check/filter.h"

#include <fnmatch.h>
#include <string.h>

bool filter_selects(const char *filter, const char *name)
{
    if (!filter) {
        return true;
    }
    while (*(filter += strspn(filter, ", ")) != '\0') {
        char pattern[256];
        size_t length = strcspn(filter, ", ");
        size_t kept = length < sizeof pattern ? length : sizeof pattern - 1;
        memcpy(pattern, filter, kept);
        pattern[kept] = '\0';
        if (fnmatch(pattern, name, FNM_LEADING_DIR | FNM_CASEFOLD) == 0) {
            return true;
        }
        filter += length;
    }
    return false;
}
