#include "window.h"

tn_status sliding_scratch(const sliding *s, int64_t bytes, void **buffer)
{
    scratch_shelf *shelf = s->shelf;
    if (!shelf || shelf->taken == (int32_t)CPU_COUNT_OF(shelf->buffers)) {
        return cpu_scratch(s->call, (size_t)bytes, buffer);
    }
    const int32_t i = shelf->taken++;
    tn_status status = TN_OK;
    if (shelf->bytes[i] < bytes) {
        status = cpu_scratch(s->call, (size_t)bytes, &shelf->buffers[i]);
        shelf->bytes[i] = status == TN_OK ? bytes : 0;
    }
    *buffer = shelf->buffers[i];
    return status;
}
