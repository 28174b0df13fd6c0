#include <tenon/base.h>

#define TEXT(number) #number
#define DOTTED(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

const char *tn_version(void)
{
    return DOTTED(TN_VERSION_MAJOR, TN_VERSION_MINOR, TN_VERSION_PATCH);
}
