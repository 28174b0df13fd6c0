/* Loading a backend into a helper, and showing the core what the plugin showed there. */
#include "isolate/proxy/calls.h"
#include "isolate/proxy/devices.h"
#include "isolate/proxy/files.h"
#include "isolate/proxy/groups.h"
#include "isolate/proxy/memory.h"
#include "isolate/proxy/steps.h"
#include "isolate/wire/configs.h"

#include <stdio.h>
#include <stdlib.h>

const internals *core;

static void destroy(void *instance)
{
    remote_backend *self = instance;
    channel_close(&self->channel);
    free((void *)self->devices);
    free(self);
}

static void at_exit(void *instance)
{
    channel *to = instance;
    if (channel_begin_exit(to)) {
        channel_next(to, REQUEST_AT_EXIT, 0);
        channel_end(to, channel_call_for_status(to));
    }
    to->is_exiting = false; /* the program's own functions at exit may yet make long calls */
}

/* `*copy` is NULL for a NULL. */
static tn_status keep_text(tn_backend *backend, const char *text, const char **copy)
{
    *copy = text ? core->arena_copy(&backend->loader->memory, text) : NULL;
    return *copy || !text ? TN_OK : failed();
}

static tn_status add_keys(tn_backend *backend, item_list keys)
{
    struct backend_loader *loader = backend->loader;
    plugin_key **link = &loader->keys;
    *link = NULL;
    for (loader->key_count = 0; loader->key_count < keys.count; loader->key_count++) {
        tn_backend_key key = get_key(&keys.items);
        plugin_key *copy = core->arena_zeroed(&loader->memory, sizeof *copy);
        TRY(copy ? keep_text(backend, key.name, &copy->name) : failed());
        TRY(keep_text(backend, key.default_value, &copy->default_value));
        TRY(keep_text(backend, key.accepts, &copy->accepts));
        TRY(keep_text(backend, key.summary, &copy->summary));
        *link = copy;
        link = &copy->next;
    }
    return TN_OK;
}

/* The helper has warned of the keys that the plugin did not read. */
static tn_status keep_record(tn_backend *backend, const backend_facts *facts)
{
    struct backend_loader *loader = backend->loader;
    loader->progress.stage = facts->stage;
    loader->progress.abi = backend->plugin.abi = facts->abi;
    loader->users_mistake = facts->users_mistake;
    if (facts->advice) {
        TRY(keep_text(backend, facts->advice, &loader->progress.advice));
    }
    TRY(keep_text(backend, facts->description, &loader->description));
    return add_keys(backend, facts->keys);
}

static tn_status add_custom_op(remote_backend *self, reader *from, int32_t number)
{
    tn_custom_op op =
        get_custom_op(from, &(tn_custom_op){.infer = remote_infer, .function = remote_call});
    remote_op *remote = core->arena_zeroed(&self->backend->loader->memory, sizeof *remote);
    if (!remote) {
        return failed();
    }
    *remote = (remote_op){
        {.kind = CALLEE_CUSTOM_OP, .token = (uint64_t)number, .always_waits = true}, self};
    op.data = remote;
    return core->host_services->add_op(self->backend, &op);
}

/* The core checks each of them, as it does for any plugin. */
static tn_status add_devices(remote_backend *self, backend_facts *facts)
{
    self->backend->loader->progress.stage = TN_STAGE_LIST;
    for (int32_t i = 0; i < facts->devices.count; i++) {
        tn_device_desc desc = get_device_desc(&facts->devices.items);
        TRY(core->host_services->add_device(self->backend, &desc));
    }
    if (facts->devices.count == 0) {
        return channel_reject(&self->channel);
    }
    self->devices = (remote_device **)calloc((size_t)facts->devices.count, sizeof(void *));
    self->channel.expected.device_count = self->devices ? facts->devices.count : 0;
    return self->devices ? TN_OK : out_of_memory();
}

static void fill_graphs(tn_graph_backend *graphs, const backend_facts *facts)
{
    *graphs = (tn_graph_backend){
        .size = sizeof *graphs, .abi_minor = facts->graph_abi_minor, .flags = facts->graph_flags};
    if (facts->parts & HAS_GROUPS) {
        graphs->dtypes = remote_node_dtypes;
        graphs->to_dtypes = remote_node_to_dtypes;
        graphs->precision = remote_node_precision;
        graphs->claim = facts->parts & HAS_CLAIM ? remote_claim : NULL;
        graphs->compile = remote_compile;
        graphs->run = remote_call;
        graphs->release = remote_release_group;
    }
    if (facts->parts & HAS_CAPTURE) {
        graphs->capture = remote_capture;
        graphs->replay = remote_replay;
        graphs->release_capture = remote_release_capture;
    }
}

static void fill_tables(remote_backend *self, const backend_facts *facts)
{
    fill_graphs(&self->graphs, facts);
    self->hooks = (isolation){.process = self->channel.helper.id,
                              .trim = remote_trim,
                              .send_limits = remote_send_limits,
                              .add_stats = remote_add_stats,
                              .map_file = remote_map_file,
                              .compile = remote_compile_or_load,
                              .run_steps = remote_run_steps,
                              .drop_steps = remote_drop_steps};
    tn_backend *backend = self->backend;
    backend->plugin = (tn_plugin){
        .size = sizeof(tn_plugin),
        .abi = facts->abi,
        .allocate = remote_allocate,
        .free = remote_free,
        .upload = remote_upload,
        .download = remote_download,
        .destroy = destroy,
        .open_device = remote_open_device,
        .close_device = remote_close_device,
        .sync = remote_sync,
        .copy = remote_copy,
        .dtype_usage = remote_dtype_usage,
        .list_kernels = remote_list_kernels,
        .graphs = facts->parts & (HAS_GROUPS | HAS_CAPTURE) ? &self->graphs : NULL,
        .at_exit = facts->parts & HAS_AT_EXIT ? at_exit : NULL,
    };
    backend->instance = self;
}

static tn_status load(remote_backend *self)
{
    tn_backend *backend = self->backend;
    writer *words = channel_begin(&self->channel, REQUEST_LOAD, 0);
    put_word(words, INTERNALS_BUILD);
    put_text(words, backend->name);
    put_word(words, backend->runtime->event_layer != NULL);
    put_config(words, &backend->runtime->settings);
    reader reply;
    backend_facts facts;
    tn_status status = channel_call(&self->channel, &reply);
    if (reply.failed || (status != TN_OK && reader_is_done(&reply))) {
        return status; /* it never came to the plugin, or did not survive that */
    }
    if (status == TN_DECLINED || !parse_backend_facts(&reply, &facts)) {
        return channel_reject(&self->channel);
    }
    TRY(keep_record(backend, &facts));
    /* A backend without devices still leaves its compositions to the others. */
    for (int32_t i = 0; i < facts.custom_ops.count; i++) {
        TRY(add_custom_op(self, &facts.custom_ops.items, i));
    }
    TRY(status);
    TRY(add_devices(self, &facts));
    fill_tables(self, &facts);
    return TN_OK;
}

static tn_status start(remote_backend *self, const char *folder)
{
    static atomic_int exit_renewals;
    load_progress *progress = &self->backend->loader->progress;
    progress->exit_renewals = &exit_renewals;
    char program[PATH_MAX];
    snprintf(program, sizeof program, "%s/" HELPER_FILE, folder);
    self->channel.helper.is_sealed = self->backend->runtime->settings.sealed;
    TRY(channel_open(&self->channel, program));
    tn_status status = channel_end(&self->channel, load(self));
    if (self->channel.helper.ending == (ENDED_BY_EXIT | EXIT_TOO_SCARCE) &&
        self->channel.last_stage == TN_STAGE_NONE) {
        return tn_set_error(TN_ERR_OUT_OF_MEMORY, "its helper process cannot start a thread");
    }
    if (*self->channel.loss) {
        progress->stage = self->channel.last_stage;
        progress->advice = "report this to the plugin's author, or set 'enabled = false'";
    }
    return status;
}

TN_API isolation_entry tenon_isolate;

tn_status tenon_isolate(tn_backend *backend, const internals *table, const char *folder)
{
    if (table->build != INTERNALS_BUILD) {
        return tn_set_error(TN_ERR_PLUGIN, "%s is from another build of Tenon", folder);
    }
    if (core != table) { /* other threads may be reading it */
        core = table;
        *core->isolation_leave_file = remote_leave_file;
    }
    remote_backend *self = calloc(1, sizeof *self);
    if (!self) {
        return out_of_memory();
    }
    self->backend = backend;
    self->channel.owner = &devices_as_owner;
    self->channel.name = backend->name;
    self->channel.timeout =
        core->config_number(backend->runtime->settings.sections, "isolate_timeout");
    tn_status status = start(self, folder);
    if (status != TN_OK) {
        destroy(self);
    }
    return status;
}
