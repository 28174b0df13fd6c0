/* The core asks for nothing lazy inside a capture, so here the test is the plugin's host, and does.
 * The plugin must decline without troubling the driver. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>
#include <tenon/plugin_collective.h>
#include <tenon/plugin_graph.h>

#include "plugins/gpu/common.h"

static const tn_plugin *plugin;
static tn_kernel assign, matmul;
static char said[256];

static tn_status fail_quietly(tn_status status, const char *format, ...)
{
    (void)format;
    return status;
}

TN_PRINTF(3) static void keep_line(tn_backend *backend, tn_log_level level, const char *format, ...)
{
    (void)backend, (void)level;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(said, sizeof said, format, arguments);
    va_end(arguments);
}

static const char *no_text(tn_backend *backend, const char *key)
{
    (void)backend, (void)key;
    return NULL;
}

static tn_status no_bool(tn_backend *backend, const char *key, bool *value)
{
    (void)backend, (void)key, (void)value;
    return TN_OK;
}

static tn_status no_choice(tn_backend *backend, const char *key, const char *const *choices,
                           int32_t *value)
{
    (void)backend, (void)key, (void)choices, (void)value;
    return TN_OK;
}

static tn_status add_device(tn_backend *backend, const tn_device_desc *device)
{
    (void)backend, (void)device;
    return TN_OK;
}

static tn_status add_kernel(tn_device *device, const tn_kernel *kernel)
{
    (void)device;
    if (kernel->dtypes & TN_DTYPE_BIT(TN_F32)) {
        assign = kernel->op == TN_OP_ASSIGN ? *kernel : assign;
        matmul = kernel->op == TN_OP_MATMUL ? *kernel : matmul;
    }
    return TN_OK;
}

static tn_context open_context(void)
{
    static const tn_host host = {.size = offsetof(tn_host, services),
                                 .fail = fail_quietly,
                                 .log = keep_line,
                                 .option = no_text,
                                 .option_bool = no_bool,
                                 .option_choice = no_choice,
                                 .add_device = add_device,
                                 .add_kernel = add_kernel};
    void *library = dlopen(PLUGIN, RTLD_NOW);
    require(library);
    __typeof__(tn_plugin_entry) *entry = NULL;
    *(void **)&entry = dlsym(library, "tn_plugin_entry");
    plugin = entry(TN_ABI_VERSION, &host);
    tn_context at = {.size = sizeof at};
    assert_ok(plugin->create(NULL, &at.instance));
    assert_ok(plugin->list_devices(at.instance, NULL));
    assert_ok(plugin->open_device(at.instance, 0, &at.device));
    assert_ok(plugin->open_stream(at.device, &at.stream));
    assert_ok(plugin->list_kernels(&at, NULL));
    return at;
}

static void close_context(const tn_context *at)
{
    plugin->close_stream(at->device, at->stream);
    plugin->close_device(at->instance, at->device);
    plugin->destroy(at->instance);
    assert_int_equal(sim_live_objects(), 0);
}

typedef enum request {
    ALLOCATE,
    UPLOAD,
    DOWNLOAD,
    SYNC,
    CROSS_COPY,
    NEW_KERNEL,
    PRODUCT,
    COPY
} request;

typedef struct work {
    request what;
    const tn_context *usual;
    void *buffer; /* of two floats */
    tn_status status;
} work;

static const tn_allocation allocation = {sizeof allocation, 256, 256};

static tn_status call_kernel(const tn_kernel *kernel, const tn_context *at, void *buffer)
{
    const tn_operand in = {sizeof in, TN_F32, 3, 32, buffer, NULL, 0, 1, {1, 1, 1}, {1, 1, 1}};
    tn_operand out = in;
    out.offset = 1;
    return kernel->function(
        &(tn_call){sizeof(tn_call), kernel->op, at, kernel->data,
                   &(tn_attrs){.size = sizeof(tn_attrs)}, kernel == &matmul ? 2 : 1, 1,
                   (const tn_operand *[]){&in, &in}, (const tn_operand *[]){&out}});
}

static tn_status make_request(const work *self, const tn_context *at)
{
    float value = 0;
    void *made = NULL;
    switch (self->what) {
    case ALLOCATE:
        return plugin->allocate(at, &allocation, &made);
    case UPLOAD:
        return plugin->upload(at, self->buffer, 0, &value, sizeof value);
    case DOWNLOAD:
        return plugin->download(at, self->buffer, 0, &value, sizeof value);
    case SYNC:
        return plugin->sync(at);
    case NEW_KERNEL:
    case PRODUCT:
        return call_kernel(self->what == PRODUCT ? &matmul : &assign, at, self->buffer);
    default:
        return plugin->copy(at, self->buffer, sizeof value, self->what == COPY ? at : self->usual,
                            self->buffer, 0, sizeof value);
    }
}

/* It hides the status, as a kernel that has another way to go might. */
static tn_status do_work(void *given, const tn_context *capturing)
{
    work *self = given;
    self->status = make_request(self, capturing);
    return TN_OK;
}

TEST(what_a_capture_forbids_declines_it_and_a_copy_on_the_device_is_recorded)
{
    static const char *const reasons[] = {"allocate",    "the host",      "the host", "wait",
                                          "two streams", "load a kernel", "BLAS"};
    const tn_context at = open_context();
    work job = {.usual = &at};
    void *captured = NULL;
    assert_ok(plugin->allocate(&at, &allocation, &job.buffer));
    for (job.what = ALLOCATE; job.what < COPY; job.what++) {
        assert_int_equal(plugin->graphs->capture(&at, do_work, &job, &captured), TN_DECLINED);
        assert_int_equal(job.status, TN_DECLINED);
        assert_contains(said, reasons[job.what]);
    }

    float values[] = {5, 6};
    assert_ok(plugin->graphs->capture(&at, do_work, &job, &captured));
    assert_ok(plugin->upload(&at, job.buffer, 0, values, sizeof values));
    assert_ok(plugin->graphs->replay(&at, captured));
    assert_ok(plugin->download(&at, job.buffer, 0, values, sizeof values));
    assert_true(values[1] == 5);

    plugin->graphs->release_capture(&at, captured);
    plugin->free(&at, job.buffer, allocation.bytes);
    close_context(&at);
}

typedef struct gathering {
    void *group;
    tn_collective call;
} gathering;

static tn_status gather(void *given, const tn_context *at)
{
    gathering *self = given;
    return plugin->collectives->run(at, self->group, &self->call);
}

TEST(a_collective_declines_a_capture_before_it_sends_anything_and_then_runs)
{
    const tn_context at = open_context();
    const tn_collective_engine *engine = plugin->collectives;
    tn_communicator_id id;
    float values[] = {5, 6};
    void *buffer = NULL, *captured = NULL;
    assert_ok(plugin->allocate(&at, &allocation, &buffer));
    assert_ok(plugin->upload(&at, buffer, 0, values, sizeof values));
    gathering job = {.call = {sizeof job.call, TN_COLLECTIVE_ALL_GATHER, TN_U8, .count = 4,
                              .input = buffer, .output = buffer, .output_offset = 4}};
    assert_ok(engine->make_id(&at, &id));
    assert_ok(
        engine->join(&at, &(tn_membership){sizeof(tn_membership), &id, 0, 1, 60}, &job.group));

    assert_int_equal(plugin->graphs->capture(&at, gather, &job, &captured), TN_DECLINED);
    assert_contains(said, "collective");
    assert_int_equal(sim_calls("ncclAllGather"), 0);
    assert_ok(gather(&job, &at));
    assert_ok(plugin->download(&at, buffer, 0, values, sizeof values));
    assert_true(values[1] == 5);

    engine->leave(&at, job.group, false);
    assert_int_equal(sim_calls("ncclCommDestroy"), 1);
    plugin->free(&at, buffer, allocation.bytes);
    close_context(&at);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_a_capture_forbids_declines_it_and_a_copy_on_the_device_is_recorded),
        cmocka_unit_test(a_collective_declines_a_capture_before_it_sends_anything_and_then_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
