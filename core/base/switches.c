#include "base/switches.h"
#include "base/platform/environment.h"

#include <stdatomic.h>
#include <string.h>

static atomic_bool checks_handles;

void switches_read(void)
{
    const char *value = environment_value("TENON_CHECK_HANDLES");
    if (value && strcmp(value, "0") != 0) {
        checks_handles = true;
    }
}

bool switch_checks_handles(void)
{
    return checks_handles;
}
