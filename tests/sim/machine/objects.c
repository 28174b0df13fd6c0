/* The handles that are alive, so that a stale or a foreign one is refused. */
#include <stdlib.h>
#include <string.h>

#include "machine/machine.h"

static sim_object *objects;
static uint64_t serial;

int sim_usable(const sim_context *context)
{
    return !context || context->references == 0 ? SIM_INVALID_CONTEXT : context->sticky;
}

int sim_create(sim_context *context, sim_kind kind, size_t bytes, void *handle_out)
{
    const int code = sim_usable(context);
    sim_object *object = code == SIM_OK ? calloc(1, bytes) : NULL;
    if (!object) {
        return code == SIM_OK ? SIM_OUT_OF_MEMORY : code;
    }
    *object = (sim_object){kind, context, objects, ++serial, false};
    objects = object;
    memcpy(handle_out, &object, sizeof(void *));
    return SIM_OK;
}

void sim_destroy(void *object)
{
    sim_object **link = &objects;
    while (*link != object) {
        link = &(*link)->next;
    }
    *link = (*link)->next;
    free(object);
}

int sim_check(const void *handle, sim_kind kind, const sim_context *context)
{
    for (const sim_object *object = objects; object; object = object->next) {
        if (object == handle && object->kind == kind && (!context || object->context == context)) {
            return sim_usable(object->context);
        }
    }
    return SIM_INVALID_HANDLE;
}

uint64_t sim_object_serial(const void *handle)
{
    const sim_object *object = objects;
    while (object && object != handle) {
        object = object->next;
    }
    return object ? object->serial : 0;
}

int64_t sim_live_objects(void)
{
    int64_t live = sim_live_buffers();
    for (const sim_object *object = objects; object; object = object->next) {
        live += !object->is_default;
    }
    return live;
}
