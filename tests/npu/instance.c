#include "instance.h"

#include <time.h>

const tn_host *host;

tn_status broken_promise(instance *npu, const char *promise)
{
    npu->state.broken_promises++;
    host->log(npu->backend, TN_LOG_ERROR, "the core broke a promise: %s", promise);
    host->fail(TN_ERR_PLUGIN, "the core broke a promise: %s", promise);
    return TN_ERR_PLUGIN;
}

void wait_microseconds(int64_t count)
{
    struct timespec left = {.tv_sec = count / 1000000, .tv_nsec = count % 1000000 * 1000};
    while (count > 0 && nanosleep(&left, &left) != 0) {
    }
}
