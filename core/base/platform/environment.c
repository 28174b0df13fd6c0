#include "base/platform/environment.h"

#include <stdlib.h>

const char *environment_value(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}
