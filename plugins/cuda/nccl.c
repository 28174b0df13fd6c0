/* collective/collective.h on NCCL. */
#include "collective/collective.h"

static const char *const paths[] = {"libnccl.so.2", NULL};
const gpu_collectives_vendor gpu_this_collectives = {
    .engine = "nccl", .library = "NCCL", .paths = paths};
