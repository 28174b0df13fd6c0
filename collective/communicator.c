/* Making, describing and ending a communicator. */
#include "collective/communicator.h"
#include "base/sized.h"
#include "collective/launch.h"
#include "collective/perform.h"
#include "runtime/loader/loader.h"

#include <stdlib.h>
#include <unistd.h>

/* The bounds of the key `collective_timeout`. Its `none` is the longer. */
static const double shortest_timeout = 1e-3, longest_timeout = 1e9;

static tn_status read_options(const tn_device *device, const tn_communicator_options *given,
                              tn_communicator_options *ours)
{
    *ours = (tn_communicator_options){0};
    if (given && given->size < sizeof given->size) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected options with their size set, as in {.size = sizeof options}");
    }
    if (given) {
        sized_read(ours, sizeof *ours, given);
    }
    if (ours->engine && engine_name_check(ours->engine) != TN_OK) {
        return fail(TN_ERR_INVALID_ARGUMENT, "%s", tn_last_error());
    }
    double *seconds = &ours->timeout_seconds;
    if (*seconds == 0) {
        int64_t set = config_number(device->runtime->settings.sections, "collective_timeout");
        *seconds = set ? (double)set / 1e9 : longest_timeout;
    } else if (!(*seconds >= shortest_timeout && *seconds <= longest_timeout)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected a timeout from 0.001 to 1e9 seconds, or 0 for the config's, got %g",
                    *seconds);
    }
    return TN_OK;
}

static tn_status make_id(tn_device *device, const tn_communicator_options *options,
                         tn_communicator_id *id)
{
    tn_communicator_options ours;
    engine chosen = {0};
    if (!id) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected room for the id, got NULL");
    }
    TRY(read_options(device, options, &ours));
    TRY(engine_choose(&chosen, device->plain, ours.engine, true));
    return engine_make_id(&chosen, id);
}

tn_status tn_communicator_make_id(tn_device *device, const tn_communicator_options *options,
                                  tn_communicator_id *id)
{
    return device ? named_status(make_id(device, options, id), __func__) : null_handle(__func__);
}

static void destroy(refcounted *base)
{
    tn_communicator *self = (tn_communicator *)base;
    refcounted *runtime = self->device->hardware->owner;
    self->group.has_joined &= self->process == getpid(); /* a child has no part in the group */
    group_leave(&self->group);
    for (int32_t kind = 0; kind < KIND_COUNT; kind++) {
        free(self->ops[kind]);
    }
    free(self->input.memory);
    free(self->output.memory);
    free(self);
    refcount_release(runtime);
}

static tn_status add_op(tn_communicator *self, int32_t kind)
{
    custom_op *op = self->ops[kind] = calloc(1, sizeof *op);
    if (!op) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a communicator");
    }
    op->index = kind;
    op->effect = &self->effect;
    op->runtime = self->device->runtime;
    op->spec = (tn_custom_op){.size = sizeof op->spec,
                              .name = kind_names[kind],
                              .input_count = 1,
                              .output_count = 1,
                              .attributes = "",
                              .infer = collective_infer,
                              .dtypes = TN_DTYPES_PLAIN,
                              .data = op};
    op->attributes[0] =
        (op_attribute){.info = {.name = kind_argument(kind), .type = TN_ATTRIBUTE_SCALAR},
                       .offset = offsetof(op_args, effect.argument),
                       .choices = kind_reduces(kind) ? reduction_names : NULL};
    op->attribute_list[0] = kind_argument(kind) ? &op->attributes[0] : NULL;
    return TN_OK;
}

static tn_status open_communicator(tn_communicator *self, const tn_communicator_options *options)
{
    tn_device *device = self->device->plain;
    tn_communicator_options ours;
    tn_launch_info launch;
    TRY(read_options(device, options, &ours));
    for (int32_t kind = TN_COLLECTIVE_ALL_REDUCE; kind < KIND_COUNT; kind++) {
        TRY(add_op(self, kind));
    }
    self->group.timeout_seconds = ours.timeout_seconds;
    self->compares_always = ours.compare_every_run;
    if (ours.id) {
        return group_join_by_id(&self->group, device, ours.engine, &ours);
    }
    TRY(launch_read(&launch));
    if (launch.launched) {
        return group_join_launched(&self->group, device, ours.engine, &launch);
    }
    self->group.rank_count = 1;
    self->group.engine.table.name = "none";
    return device_check(device);
}

tn_communicator *tn_communicator_new(tn_device *device, const tn_communicator_options *options)
{
    if (!device) {
        return null_handle_null(__func__);
    }
    tn_communicator *self = malloc(sizeof *self);
    if (!self) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "%s: no host memory is left for a communicator",
                         __func__);
    }
    *self = (tn_communicator){.effect = {{1, destroy}, collective_perform, collective_withdraw},
                              .device = device,
                              .process = getpid()};
    refcount_retain(device->hardware->owner);
    if (named_status(open_communicator(self, options), __func__) != TN_OK) {
        tn_communicator_release(self);
        return NULL;
    }
    return self;
}

void tn_communicator_release(tn_communicator *communicator)
{
    refcount_release(communicator ? &communicator->effect.base : NULL);
}

tn_status tn_communicator_describe(const tn_communicator *communicator, tn_communicator_info *info)
{
    if (!communicator) {
        return null_handle(__func__);
    }
    const group *joined = &communicator->group;
    tn_communicator_info ours = {.rank = joined->rank,
                                 .rank_count = joined->rank_count,
                                 .device = communicator->device,
                                 .engine = joined->engine.table.name,
                                 .through_host = joined->engine.table.host_memory,
                                 .timeout_seconds = joined->timeout_seconds};
    return sized_write(__func__, info, &ours, sizeof ours);
}
