#include "isolate/helper/backend.h"
#include "base/sized.h"
#include "isolate/helper/facts.h"
#include "isolate/helper/process.h"
#include "isolate/wire/configs.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct served {
    tn_device *device;
    callable *kernels;
    int32_t kernel_count, kernel_capacity;
} served;

const internals *core;
scratch_count scratch_taken;

static void *config_words; /* the settings borrow their texts from these */
static tn_runtime *runtime;
static tn_backend *backend;
static tn_plugin own;    /* the plugin's table, before any slot of it was wrapped */
static tn_host services; /* the core's, but for two that are watched */
static served devices[MAX_DEVICES];
static callable *custom_ops;
static const custom_op **custom_specs;
static size_t custom_count;

tn_device *served_device(int32_t index)
{
    return (uint32_t)index < MAX_DEVICES ? devices[index].device : NULL;
}

const callable *served_kernel(int32_t device, uint64_t number)
{
    return number < (uint64_t)devices[device].kernel_count ? &devices[device].kernels[number]
                                                           : NULL;
}

const callable *served_custom_op(uint64_t number, const custom_op **op)
{
    *op = number < custom_count ? custom_specs[number] : NULL;
    return *op ? &custom_ops[number] : NULL;
}

/* The proxy lists the same kernels in the same order, also those that the core passes over. */
static tn_status add_kernel(tn_device *device, const tn_kernel *offered)
{
    TRY(core->host_services->add_kernel(device, offered));
    callable added = {0};
    sized_read(&added.listed, sizeof added.listed, offered);
    if (device->backend != backend || !op_is_known(added.listed.op)) {
        return TN_OK;
    }
    served *on = &devices[device->hardware->context.index];
    if (on->kernel_count == on->kernel_capacity) {
        int32_t capacity = 2 * on->kernel_capacity + 64;
        callable *grown = realloc(on->kernels, (size_t)capacity * sizeof *grown);
        if (!grown) {
            return device->hardware->kernels.defect = out_of_memory();
        }
        on->kernels = grown;
        on->kernel_capacity = capacity;
    }
    added.kernel = (kernel){.function = added.listed.function, .data = added.listed.data};
    snprintf(added.label.text, LABEL_BYTES, "%s", tn_op_name(added.listed.op));
    on->kernels[on->kernel_count++] = added;
    return TN_OK;
}

static tn_status scratch(const tn_call *call, size_t bytes, void **buffer)
{
    tn_status status = core->host_services->scratch(call, bytes, buffer);
    scratch_taken.bytes += bytes;
    scratch_taken.was_refused |= status == TN_ERR_OUT_OF_MEMORY;
    return status;
}

static tn_status create(tn_backend *loading, void **instance)
{
    shared.control->load_stage = TN_STAGE_CREATE;
    return own.create(loading, instance);
}

static tn_status list_devices(void *instance, tn_backend *loading)
{
    shared.control->load_stage = TN_STAGE_LIST;
    return own.list_devices(instance, loading);
}

/* The proxy asks for it, and the helper's own exit would make the call again. */
static void at_exit(void *instance)
{
    static bool was_called;
    if (!was_called) {
        was_called = true;
        own.at_exit(instance);
    }
}

/* The host backend is loaded here too, if a call that was posted has to fall back. */
static tn_status open_library(const char *path, const tn_host *host, tn_plugin *table,
                              load_progress *progress)
{
    (void)host;
    if (table != &backend->plugin) {
        return core->library_open(path, &services, table, progress);
    }
    shared.control->load_stage = TN_STAGE_FIND;
    process_watch_stage(&progress->stage);
    tn_status status = core->library_open(path, &services, table, progress);
    process_watch_stage(NULL);
    own = *table;
    table->create = create;
    table->list_devices = list_devices;
    table->at_exit = own.at_exit ? at_exit : NULL;
    return status;
}

static void send_log(void *context, tn_log_level level, const char *text)
{
    (void)context;
    writer words = {0};
    put_int(&words, level < TN_LOG_ERROR || level > TN_LOG_DEBUG ? TN_LOG_ERROR : level);
    put_text(&words, text);
    send_message(MESSAGE_LOG, &words);
}

static void send_event(tn_backend *from, const tn_trace_event *event)
{
    (void)from;
    writer words = {0};
    put_text(&words, event->name);
    put_text(&words, event->detail);
    put_text(&words, event->row);
    put_int(&words, event->start_ns);
    put_int(&words, event->end_ns);
    send_message(MESSAGE_EVENT, &words);
}

static tn_status start_runtime(reader *words)
{
    static const op_layer event_sender = {.take_event = send_event};
    const tn_runtime_options empty = {.size = sizeof empty, .sealed = true};
    if (!(runtime = tn_runtime_open_options(&empty))) {
        return failed();
    }
    core = runtime->internals;
    if (get_word(words) != INTERNALS_BUILD || core->build != INTERNALS_BUILD) {
        return tn_set_error(TN_ERR_PLUGIN, "the helper program " HELPER_FILE
                                           " is from another build of Tenon than its libraries");
    }
    const char *name = get_text(words);
    bool wants_events = get_bool(words);
    TRY(get_config(words, &runtime->settings) ? TN_OK : failed());
    if (!reader_is_done(words)) {
        give_up();
    }
    TRY(core->runtime_start(runtime));
    runtime->layers = 0; /* they are the program's */
    runtime->event_layer = wants_events ? &event_sender : NULL;
    runtime->open_library = open_library;
    services = *core->host_services;
    services.add_kernel = add_kernel;
    services.scratch = scratch;
    for (int32_t i = 0; i < runtime->backend_count; i++) {
        backend = strcmp(runtime->backends[i].name, name) == 0 ? &runtime->backends[i] : backend;
    }
    tn_set_log_callback(send_log, NULL);
    return TN_OK;
}

static tn_status list_custom_ops(void)
{
    const custom_op *newest = backend->custom_ops;
    size_t count = newest ? (size_t)newest->index + 1 : 0;
    custom_ops = calloc(count + 1, sizeof *custom_ops);
    custom_specs = (const custom_op **)calloc(count + 1, sizeof(custom_op *));
    if (!custom_ops || !custom_specs) {
        return out_of_memory();
    }
    for (const custom_op *op = newest; op; op = op->next) {
        custom_specs[op->index] = op;
        custom_ops[op->index].kernel =
            (kernel){.function = op->spec.function, .data = op->spec.data};
        snprintf(custom_ops[op->index].label.text, LABEL_BYTES, "%s", op->spec.name);
    }
    custom_count = count;
    return TN_OK;
}

tn_status serve_load(task *asked)
{
    size_t bytes = asked->words.left * WORD;
    if (!(config_words = malloc(bytes))) {
        return out_of_memory();
    }
    TRY(start_runtime(
        &(reader){.words = memcpy(config_words, asked->words.words, bytes), .left = bytes / WORD}));
    asked->words.left = 0;
    const struct backend_loader *loader = backend->loader;
    tn_status status = tn_runtime_backend(runtime, backend->name) ? TN_OK : failed();
    TRY(list_custom_ops());
    put_backend_facts(asked->reply, backend, custom_specs, custom_count);
    return status != TN_OK && loader->reason ? tn_set_error(loader->status, "%s", loader->reason)
                                             : status;
}

/* The core of the program says again which device does not open. */
static tn_status without_prefix(int32_t index)
{
    char prefix[256];
    size_t length =
        (size_t)snprintf(prefix, sizeof prefix, "%s:%d does not open: ", backend->name, index);
    const char *text = tn_last_error();
    return tn_set_error(failed(), "%s", text + (strncmp(text, prefix, length) == 0 ? length : 0));
}

tn_status serve_open(task *asked)
{
    int32_t index = asked->header.device;
    served *on = &devices[(uint32_t)index % MAX_DEVICES];
    if (!(on->device = tn_backend_device(backend, index))) {
        on->kernel_count = 0;
        return without_prefix(index);
    }
    put_device_facts(asked->reply, on->device);
    put_int(asked->reply, on->kernel_count);
    for (int32_t i = 0; i < on->kernel_count; i++) {
        put_kernel(asked->reply, &on->kernels[i].listed);
    }
    return TN_OK;
}

tn_status serve_at_exit(task *asked)
{
    (void)asked;
    at_exit(backend->instance);
    return TN_OK;
}

tn_status serve_release(task *asked)
{
    if (asked->header.kind == REQUEST_RELEASE) {
        tn_runtime_release(runtime);
    }
    exit(EXIT_SUCCESS);
}
