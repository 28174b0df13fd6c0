/* Work on several streams at once, which must give what one stream would. */
#include "check/cases/device_cases.h"
#include "check/memory/mirror.h"
#include "check/streams/stream_cases.h"

#include <stdlib.h>
#include <string.h>

enum { STREAMS = 3, BUFFERS = 4, COUNT = 64 * 1024, ROUNDS = 6, STEPS = 24 };

typedef struct relay {
    tn_device *streams[STREAMS];
    mirror buffers[BUFFERS];
    rng *random;
} relay;

static tn_tensor *on_any_stream(relay *self, const mirror *buffer)
{
    return tn_to_device(buffer->tensor, self->streams[rng_below(self->random, STREAMS)]);
}

/* Copies a range of one buffer into another, on any of the streams. */
static tn_status copy_somewhere(relay *self)
{
    int64_t first = rng_below(self->random, BUFFERS);
    const mirror *from = &self->buffers[first];
    mirror *to = &self->buffers[(first + 1 + rng_below(self->random, BUFFERS - 1)) % BUFFERS];
    int64_t count = 1 + rng_below(self->random, COUNT / 2);
    int64_t source = rng_below(self->random, COUNT - count);
    int64_t target = rng_below(self->random, COUNT - count);
    memcpy(to->bytes + mirror_offset(to, target), from->bytes + mirror_offset(from, source),
           mirror_offset(from, count));
    tn_tensor *written = on_any_stream(self, to);
    tn_tensor *read = tn_to_device(from->tensor, tn_tensor_device(written));
    return tn_assign(tn_slice(written, 0, target, target + count, 1),
                     tn_slice(read, 0, source, source + count, 1));
}

/* Releases a buffer that other streams may still be using, and uploads another. */
static tn_status replace_one(relay *self)
{
    mirror *buffer = &self->buffers[rng_below(self->random, BUFFERS)];
    tn_release(buffer->tensor);
    free(buffer->bytes);
    tn_status status =
        mirror_make(buffer, self->streams[rng_below(self->random, STREAMS)], COUNT, self->random);
    buffer->tensor = status == TN_OK ? tn_escape(buffer->tensor) : NULL;
    return status;
}

static tn_status run_round(relay *self, bool replaces)
{
    tn_status status = TN_OK;
    for (int step = 0; step < STEPS && status == TN_OK; step++) {
        tn_scope *scope = tn_scope_begin();
        status = replaces && step % 3 == 2 ? replace_one(self) : copy_somewhere(self);
        tn_status ended = tn_scope_end(scope);
        status = status == TN_OK ? ended : status;
    }
    for (int i = 0; i < BUFFERS && status == TN_OK; i++) {
        mirror seen = self->buffers[i];
        seen.tensor = on_any_stream(self, &seen);
        status = seen.tensor ? mirror_check(&seen, 0, COUNT, "copies on three streams")
                             : tn_last_status();
        tn_release(seen.tensor);
    }
    return status;
}

static tn_status run_relay(const device_pair *pair, rng *random, bool replaces)
{
    relay self = {.streams = {pair->device}, .random = random};
    tn_status status = TN_OK;
    for (int i = 1; i < STREAMS && status == TN_OK; i++) {
        status = (self.streams[i] = tn_device_new_stream(pair->device)) ? TN_OK : tn_last_status();
    }
    for (int i = 0; i < BUFFERS && status == TN_OK; i++) {
        status = mirror_make(&self.buffers[i], self.streams[i % STREAMS], COUNT, random);
    }
    for (int round = 0; round < ROUNDS && status == TN_OK; round++) {
        status = run_round(&self, replaces);
    }
    for (int i = 0; i < BUFFERS; i++) {
        tn_release(self.buffers[i].tensor);
        free(self.buffers[i].bytes);
    }
    for (int i = 1; i < STREAMS; i++) {
        tn_device_release_stream(self.streams[i]);
    }
    return status == TN_ERR_UNSUPPORTED_OP && pair->forbids_fallback ? TN_DECLINED : status;
}

static tn_status handover(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    return run_relay(pair, random, false);
}

static tn_status reuse(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    return run_relay(pair, random, true);
}

static tn_status kernels(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    device_pair other = *pair;
    other.device = tn_device_new_stream(pair->device);
    tn_status status = other.device ? run_side_by_side(pair, &other, random) : tn_last_status();
    tn_device_release_stream(other.device);
    return status;
}

const named_case stream_order_cases[] = {
    {"stream/handover", handover, 0},
    {"stream/reuse", reuse, 0},
    {"stream/kernels", kernels, 0},
    {NULL, NULL, 0},
};
