#include "graph/plugin/group_key.h"
#include "base/compiler.h"
#include "base/error.h"
#include "runtime/device/custom_ops.h"
#include "runtime/loader/loader.h"
#include "tensor/copy/copy.h"

#include <stdlib.h>
#include <string.h>

#define ADD_NUMBERS(to, ...)                                                                       \
    hasher_add(to, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}))

static void add_scalar(hasher *to, const tn_scalar *scalar)
{
    ADD_NUMBERS(to, scalar->type, scalar->integer);
    hasher_add(to, &scalar->real, sizeof scalar->real);
}

_Static_assert(offsetof(tn_attrs, right) + _Alignof(tn_attrs) == sizeof(tn_attrs),
               "add each new field of tn_attrs to add_attrs, and name the last one here");

/* Field by field, since the padding between them holds anything. */
static void add_attrs(hasher *to, const tn_attrs *attrs)
{
    const double reals[] = {attrs->alpha, attrs->eps,         attrs->correction,
                            attrs->scale, attrs->probability, attrs->base};
    hasher_add(to, reals, sizeof reals);
    ADD_NUMBERS(to, attrs->approximate, attrs->saturate, attrs->descending, attrs->largest,
                attrs->add, attrs->causal, attrs->k, attrs->diagonal, attrs->groups,
                (int64_t)attrs->seed, attrs->scheme, attrs->block, attrs->interleaved,
                attrs->rotary_size, attrs->bits, attrs->ceil_mode, attrs->count_padding);
    hasher_add(to, &attrs->window, sizeof attrs->window);
    for (int i = 0; i < 2; i++) {
        ADD_NUMBERS(to, attrs->kernel[i], attrs->stride[i], attrs->padding[i], attrs->dilation[i]);
    }
    ADD_NUMBERS(to, attrs->interpolation, attrs->coordinates, attrs->border, attrs->reduction,
                attrs->antialias, attrs->exclude_outside, attrs->right);
    hasher_add(to, attrs->scales, sizeof attrs->scales);
    hasher_add(to, attrs->shifts, sizeof attrs->shifts);
    add_scalar(to, &attrs->min);
    add_scalar(to, &attrs->max);
    add_scalar(to, &attrs->ignore_index);
}

static void add_custom_op(hasher *to, const tn_device *device, const tn_node *node)
{
    const custom_op *op = custom_op_find(device->backend, node->name);
    hasher_add_text(to, node->name);
    hasher_add_text(to, op ? op->spec.attributes : NULL);
    for (int32_t i = 0; op && op->attribute_list[i]; i++) {
        add_scalar(to, &node->attrs->custom[i]);
    }
}

static void add_shape(hasher *to, const tn_operand *layout)
{
    ADD_NUMBERS(to, layout->dtype, layout->rank);
    hasher_add(to, layout->dims, (size_t)layout->rank * sizeof *layout->dims);
}

static void add_views(hasher *to, const tn_view *const *views, int32_t count)
{
    hasher_add_number(to, count);
    for (int32_t i = 0; i < count; i++) {
        hasher_add_number(to, views[i] != NULL);
        if (!views[i]) {
            continue;
        }
        const tn_operand *layout = views[i]->layout;
        ADD_NUMBERS(to, views[i]->value, views[i]->whole, layout->offset);
        add_shape(to, layout);
        hasher_add(to, layout->strides, (size_t)layout->rank * sizeof *layout->strides);
        if (layout->immediate) {
            hasher_add(to, layout->immediate, tn_dtype_bytes(layout->dtype, 1));
        }
    }
}

static void add_node(hasher *to, const tn_device *device, const tn_node *node)
{
    ADD_NUMBERS(to, node->op, node->dtype, node->axis, node->reduced_axes, node->after_count);
    for (int32_t i = 0; i < node->after_count; i++) {
        hasher_add_number(to, node->after[i]);
    }
    add_views(to, node->inputs, node->input_count);
    add_views(to, node->outputs, node->output_count);
    add_attrs(to, node->attrs);
    if (node->op == TN_OP_NONE) {
        add_custom_op(to, device, node);
    }
}

static void add_structure(hasher *to, const tn_device *device, const tn_subgraph *group)
{
    ADD_NUMBERS(to, group->node_count, group->value_count, group->input_count, group->output_count,
                group->is_eager);
    for (int32_t i = 0; i < group->value_count; i++) {
        const tn_value *value = group->values[i];
        ADD_NUMBERS(to, value->role, value->in_place, value->producer, value->read_count);
        add_shape(to, value->layout);
    }
    for (int32_t i = 0; i < group->node_count; i++) {
        add_node(to, device, group->nodes[i]);
    }
}

digest group_structure_key(const tn_device *device, const tn_subgraph *group)
{
    hasher key;
    hasher_begin(&key);
    add_structure(&key, device, group);
    return hasher_end(&key);
}

static tn_status add_contents(hasher *to, tn_device *device, const tn_operand *constant)
{
    device_address from = view_address(device, constant);
    size_t left = tn_dtype_bytes(constant->dtype, constant->count);
    void *staging = staging_new(left);
    tn_status status = staging ? TN_OK : failed();
    while (left > 0 && status == TN_OK) {
        size_t chunk = left < STAGING_BYTES ? left : STAGING_BYTES;
        status = transfer_download(staging, from, chunk);
        hasher_add(to, staging, status == TN_OK ? chunk : 0);
        from.offset += chunk;
        left -= chunk;
    }
    free(staging);
    return status;
}

static bool is_plugins_key(const char *key)
{
    return strcmp(key, "library") != 0 && strcmp(key, "priority") != 0 &&
           strcmp(key, "enabled") != 0;
}

/* A plugin's version may not tell two builds of it apart. */
static void add_backend(hasher *to, const tn_backend *backend)
{
    const struct backend_loader *loader = backend->loader;
    hasher_add_text(to, backend->name);
    hasher_add_text(to, loader->description);
    ADD_NUMBERS(to, backend->plugin.abi, loader->progress.build[0], loader->progress.build[1]);
    for (const config_entry *entry = loader->section->entries; entry; entry = entry->next) {
        if (is_plugins_key(entry->key)) {
            const plugin_key *known = plugin_key_find(backend, entry->key);
            hasher_add_text(to, entry->key);
            hasher_add_text(to, known && known->path ? known->path : entry->value);
        }
    }
    hasher_add_text(to, NULL);
}

tn_status group_disk_key(tn_device *device, const tn_subgraph *group, digest *key)
{
    const char *driver = device->hardware->graphs.table.driver(&device->stream->context);
    if (!driver) {
        return TN_DECLINED;
    }
    hasher all;
    hasher_begin(&all);
    hasher_add_text(&all, tn_version());
    hasher_add_number(&all, TN_ABI_VERSION);
    add_backend(&all, device->backend);
    hasher_add_number(&all, device->hardware->context.precision);
    hasher_add_text(&all, device->hardware->desc.model);
    hasher_add_text(&all, driver);
    add_structure(&all, device, group);
    for (int32_t i = 0; i < group->value_count; i++) {
        if (group->values[i]->role == TN_VALUE_CONSTANT) {
            TRY(add_contents(&all, device, group->values[i]->layout));
        }
    }
    *key = hasher_end(&all);
    return TN_OK;
}
