/* LD_PRELOAD brings this into a helper process, whose allocations then follow the plan. */
#include "plan.h"
#include "support/scarcity.h"

#include <dlfcn.h>
#include <unistd.h>

static bool follows_the_plan(void)
{
    /* The sanitizer does not survive a failure while it starts another thread. */
    return gettid() == getpid() && plan_refuses(HELPER_ALLOCATION, "malloc");
}

__attribute__((constructor)) static void begin(void)
{
    /* The C library says that a file is missing if one of the allocations of dlopen fails. */
    dlopen(FIRST_PLUGIN, RTLD_NOW);
    allocation_is_refused = plan_map() ? follows_the_plan : NULL;
}
