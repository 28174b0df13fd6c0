#include "isolate/helper/facts.h"
#include "base/sized.h"
#include "isolate/proxy/replies.h"

/* Streams, collectives and addresses on the device stay in the helper, and are not sent. */
ASSERT_ENDS_WITH(tn_plugin, collectives);
ASSERT_ENDS_WITH(tn_graph_backend, release_capture);
ASSERT_ENDS_WITH(tn_device_desc, device_addresses);
ASSERT_ENDS_WITH(tn_custom_op, precision);
ASSERT_ENDS_WITH(tn_kernel, precision);

static void put_parts(writer *to, const tn_backend *backend)
{
    tn_graph_backend graphs = {0};
    const tn_plugin *plugin = &backend->plugin;
    if (backend->loader->state == TN_BACKEND_READY && plugin->graphs) {
        sized_read(&graphs, sizeof graphs, plugin->graphs);
    }
    put_word(to, (graphs.compile ? HAS_GROUPS : 0U) | (graphs.claim ? HAS_CLAIM : 0U) |
                     (graphs.capture ? HAS_CAPTURE : 0U) | (plugin->at_exit ? HAS_AT_EXIT : 0U));
    put_word(to, graphs.abi_minor);
    put_word(to, graphs.flags);
}

static void put_keys(writer *to, const struct backend_loader *loader)
{
    put_int(to, loader->key_count);
    for (const plugin_key *key = loader->keys; key; key = key->next) {
        put_text(to, key->name);
        put_text(to, key->default_value);
        put_text(to, key->accepts);
        put_text(to, key->summary);
    }
}

static void put_devices(writer *to, const struct backend_loader *loader)
{
    put_int(to, loader->device_count);
    for (const device_slot *slot = loader->devices; slot; slot = slot->next) {
        put_text(to, slot->desc.model);
        put_text(to, slot->desc.uuid);
        put_word(to, slot->desc.memory_bytes);
        put_int(to, (int32_t)slot->desc.float_dtype);
        put_int(to, (int32_t)slot->desc.int_dtype);
    }
}

static void put_custom_op(writer *to, const tn_custom_op *op)
{
    /* A backend without devices has lost its kernels, and the program's core will drop them too.
     * But it must first take each op for a whole one. */
    bool was_dropped = !op->composition && !op->function;
    put_text(to, op->name);
    put_word(to, op->flags);
    put_int(to, op->input_count);
    put_int(to, op->output_count);
    put_text(to, op->attributes);
    put_word(to, was_dropped ? TN_DTYPES_PLAIN : op->dtypes);
    put_text(to, op->gradient);
    put_text(to, op->composition);
    put_int(to, (int32_t)op->precision);
    put_word(to, op->infer || was_dropped);
    put_word(to, op->function || was_dropped);
}

void put_backend_facts(writer *to, const tn_backend *backend, const custom_op *const *ops,
                       size_t op_count)
{
    const struct backend_loader *loader = backend->loader;
    put_int(to, loader->progress.stage);
    put_word(to, loader->progress.abi);
    put_word(to, loader->users_mistake);
    put_text(to, loader->progress.advice);
    put_text(to, loader->description);
    put_parts(to, backend);
    put_keys(to, loader);
    put_devices(to, loader);
    put_word(to, op_count);
    for (size_t i = 0; i < op_count; i++) {
        put_custom_op(to, &ops[i]->spec);
    }
}

void put_device_facts(writer *to, const tn_device *device)
{
    const hardware *on = device->hardware;
    put_bytes(to, on->usages, sizeof on->usages);
    put_bytes(to, on->graphs.dtypes, sizeof on->graphs.dtypes);
    put_bytes(to, on->graphs.to_dtypes, sizeof on->graphs.to_dtypes);
    put_bytes(to, on->graphs.precisions, sizeof on->graphs.precisions);
    put_int(to, on->graphs.wanted);
    put_word(to, on->desc.host_memory);
}

void put_kernel(writer *to, const tn_kernel *listed)
{
    put_int(to, listed->op);
    put_word(to, listed->dtypes);
    put_word(to, listed->to_dtypes);
    put_word(to, listed->flags);
    put_word(to, listed->abi_minor);
    put_int(to, (int32_t)listed->precision);
}
