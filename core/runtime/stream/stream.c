#include "runtime/stream/stream.h"
#include "base/error.h"
#include "runtime/loader/plugin_table.h"

#include <stdlib.h>
#include <string.h>

static bool has_own_queue(const stream *self, const hardware *on)
{
    return self->number == 0 || hardware_has_streams(on);
}

stream *stream_open(const hardware *on, const stream *last)
{
    stream *self = aligned_alloc(_Alignof(stream), sizeof *self);
    if (!self) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left to open a stream");
    }
    memset(self, 0, sizeof *self);
    self->context = last ? last->context : on->context;
    self->number = last ? last->number + 1 : 0;
    uint32_t serial = error_serial();
    tn_status status = has_own_queue(self, on)
                           ? on->plugin->open_stream(self->context.device, &self->context.stream)
                           : TN_OK;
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
    if (has_own_queue(self, on)) {
        on->plugin->close_stream(self->context.device, self->context.stream);
    }
    cache_destroy(&self->cache);
    free(self->unreported);
    free(self);
}
