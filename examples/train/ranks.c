#include "ranks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The first backend that loads and has this name. Every backend has the name "auto". */
static tn_backend *first_backend(tn_runtime *runtime, const char *name)
{
    tn_backend_record record = {.size = sizeof record};
    tn_backend *backend = NULL;
    for (int32_t i = 0; i < tn_runtime_backend_count(runtime) && !backend; i++) {
        if (tn_runtime_backend_record(runtime, i, &record) == TN_OK &&
            (strcasecmp(name, "auto") == 0 || strcasecmp(name, record.name) == 0)) {
            backend = tn_runtime_backend(runtime, record.name);
        }
    }
    return backend;
}

/* The ranks on a machine take its devices in turn, unless the config names one, as "cuda:1" does.
 * No rank opens another's GPU first, which would hold memory there. */
static tn_device *pick_device(tn_runtime *runtime, int32_t local_rank)
{
    const char *setting = tn_runtime_config_value(runtime, "tenon", "device");
    tn_backend *backend = NULL;
    char name[128];
    int length = 0;
    while (!backend && sscanf(setting, " %127[^, ]%n", name, &length) == 1 && !strchr(name, ':')) {
        backend = first_backend(runtime, name);
        setting += length + strspn(setting + length, ", ");
    }
    /* The config's own choice also reports the backends that it passes over. */
    int32_t index = backend ? local_rank % tn_backend_device_count(backend) : 0;
    return index ? tn_backend_device(backend, index) : tn_runtime_device(runtime, NULL);
}

static void *join(void *data)
{
    ranks *self = data;
    self->communicator = tn_communicator_new(self->device, NULL);
    self->status = self->communicator ? TN_OK : tn_last_status();
    snprintf(self->error, sizeof self->error, "%s", tn_last_error());
    return NULL;
}

tn_status ranks_start(ranks *self)
{
    *self = (ranks){.count = 1};
    tn_launch_info launch = {.size = sizeof launch};
    tn_runtime *runtime = tn_runtime_default();
    if (!runtime || tn_launch_describe(&launch) != TN_OK) {
        return tn_last_status();
    }
    self->rank = launch.rank;
    self->count = launch.rank_count;
    self->device = launch.local_rank ? pick_device(runtime, launch.local_rank)
                                     : tn_runtime_device(runtime, NULL);
    if (self->device && self->count != 1) {
        self->joining = pthread_create(&self->joiner, NULL, join, self) == 0;
        if (!self->joining) {
            join(self);
        }
    }
    return self->device ? TN_OK : tn_last_status();
}

static void finish_joining(ranks *self)
{
    if (self->joining) {
        pthread_join(self->joiner, NULL);
        self->joining = false;
    }
}

tn_status ranks_wait(ranks *self)
{
    finish_joining(self);
    if (!self->communicator) {
        return self->status == TN_OK ? TN_OK : tn_set_error(self->status, "%s", self->error);
    }
    /* Some launchers do not say how many ranks there are. */
    tn_communicator_info info = {.size = sizeof info};
    tn_status status = tn_communicator_describe(self->communicator, &info);
    self->count = info.rank_count;
    return status;
}

void ranks_release(ranks *self)
{
    finish_joining(self);
    tn_communicator_release(self->communicator);
}

static tn_status reduce_int(const ranks *self, tn_reduce_op op, int64_t value, int64_t *result)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *own = tn_from_bytes(&value, sizeof value, TN_SHAPE_SCALAR,
                                   TN_OPTIONS(.device = self->device, .dtype = TN_I64));
    tn_status status =
        tn_to_bytes(tn_all_reduce(self->communicator, own, op), result, sizeof *result);
    tn_scope_end(scope);
    return status;
}

tn_status ranks_agree(const ranks *self, const char *what, int64_t value)
{
    int64_t least = value, most = value;
    if (self->communicator && (reduce_int(self, TN_REDUCE_MIN, value, &least) != TN_OK ||
                               reduce_int(self, TN_REDUCE_MAX, value, &most) != TN_OK)) {
        return tn_last_status();
    }
    return least == most
               ? TN_OK
               : tn_set_error(TN_ERR_PEER,
                              "the ranks disagree on %s: one has %" PRId64 ", and another %" PRId64,
                              what, least, most);
}

share ranks_share(const ranks *self, int64_t size)
{
    return (share){size * self->rank / self->count, size * (self->rank + 1) / self->count};
}

void ranks_sum(const ranks *self, tn_tensor **tensors, int count)
{
    if (!self->communicator) {
        return;
    }
    const tn_tensor *flat[8] = {0};
    for (int i = 0; i < count; i++) {
        flat[i] = tn_reshape(tensors[i], TN_SHAPE(-1));
    }
    tn_tensor *sums = tn_all_reduce(self->communicator, tn_concat(flat, count, 0), TN_REDUCE_SUM);
    int64_t start = 0;
    for (int i = 0; i < count; i++) {
        int64_t end = start + (sums ? tn_tensor_count(flat[i]) : 0);
        tensors[i] =
            sums ? tn_reshape(tn_slice(sums, 0, start, end, 1), tn_tensor_shape(tensors[i])) : NULL;
        start = end;
    }
}

/* Bytes tell apart what values do not: NaN equals itself, and the two zeros differ. */
static tn_status compare_bytes(const tn_tensor *a, const tn_tensor *b, bool *differ)
{
    size_t bytes = tn_tensor_bytes(a);
    char *both = malloc(2 * bytes);
    if (!both) {
        return tn_set_error(TN_ERR_OUT_OF_MEMORY, "no memory is left to compare the weights");
    }
    bool read =
        tn_to_bytes(a, both, bytes) == TN_OK && tn_to_bytes(b, both + bytes, bytes) == TN_OK;
    *differ = read && memcmp(both, both + bytes, bytes) != 0;
    free(both);
    return read ? TN_OK : tn_last_status();
}

tn_status ranks_equalize(const ranks *self, tn_tensor *tensor, bool *differed)
{
    if (!self->communicator) {
        return TN_OK;
    }
    tn_tensor *first = tn_broadcast(self->communicator, tensor, 0);
    bool here = false;
    int64_t anywhere = 0;
    tn_status status = compare_bytes(tensor, first, &here);
    status = status == TN_OK ? reduce_int(self, TN_REDUCE_MAX, here, &anywhere) : status;
    status = status == TN_OK && here ? tn_assign(tensor, first) : status;
    *differed |= anywhere != 0;
    tn_release(first);
    return status;
}
