/* Choosing, loading and starting an engine. */
#ifndef COLLECTIVE_ENGINE_H
#define COLLECTIVE_ENGINE_H

#include "runtime/device/device.h"

#include <tenon/plugin_collective.h>

/* The engine that `auto` ends with, and by which a launcher's ranks meet. */
#define LAUNCHER_ENGINE "mpi"

typedef struct engine {
    tn_collective_engine table;
    tn_device *owner; /* the plain device whose plugin has it, or NULL for a library of its own */
} engine;

/* Starts the engine of this name for a plain device, or with NULL the one that the config names.
 * With `needs_id` it must be one that makes ids. */
tn_status engine_choose(engine *self, tn_device *device, const char *name, bool needs_id);

tn_status engine_make_id(const engine *self, tn_communicator_id *id);

static inline const tn_context *engine_context(const engine *self)
{
    return self->owner ? &self->owner->stream->context : NULL;
}

/* For what one of its functions returned, after `serial` was read. A failure names the engine. */
tn_status engine_result(const engine *self, tn_status status, uint32_t serial);

#endif
