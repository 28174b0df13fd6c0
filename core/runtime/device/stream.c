#include "runtime/device/stream.h"
#include "base/error.h"
#include "runtime/loader/plugin_table.h"

#include <stdlib.h>
#include <string.h>

stream *stream_open(const hardware *on)
{
    stream *self = aligned_alloc(_Alignof(stream), sizeof *self);
    if (!self) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left to open a stream");
    }
    memset(self, 0, sizeof *self);
    self->context = on->context;
    uint32_t serial = error_serial();
    tn_status status = on->plugin->open_stream(self->context.device, &self->context.stream);
    if (status != TN_OK) {
        plugin_failure(status, serial);
        free(self);
        return NULL;
    }
    cache_init(&self->cache);
    return self;
}

void stream_close(stream *self, const hardware *on)
{
    on->plugin->close_stream(self->context.device, self->context.stream);
    cache_destroy(&self->cache);
    free(self->unreported);
    free(self);
}
