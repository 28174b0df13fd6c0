#include "runtime/loader/plugin_table.h"
#include "base/error.h"

static tn_status no_create(tn_backend *backend, void **instance)
{
    (void)backend;
    *instance = NULL;
    return TN_OK;
}

static void no_destroy(void *instance)
{
    (void)instance;
}

static tn_status no_open_device(void *instance, int32_t index, void **device)
{
    (void)instance, (void)index;
    *device = NULL;
    return TN_OK;
}

static tn_status no_open_stream(void *device, void **stream)
{
    (void)device;
    *stream = NULL;
    return TN_OK;
}

static void no_close(void *owner, void *object)
{
    (void)owner, (void)object;
}

static tn_status no_sync(const tn_context *at)
{
    (void)at;
    return TN_OK;
}

static tn_status no_copy(const tn_context *to, void *to_buffer, size_t to_offset,
                         const tn_context *from, void *from_buffer, size_t from_offset,
                         size_t bytes)
{
    (void)to, (void)to_buffer, (void)to_offset;
    (void)from, (void)from_buffer, (void)from_offset, (void)bytes;
    return TN_DECLINED;
}

static uint32_t usage_as_host(const tn_context *at, tn_dtype dtype)
{
    (void)at, (void)dtype;
    return USAGE_AS_HOST;
}

static void *handle_itself(const tn_context *at, tn_native what, void *handle)
{
    (void)at, (void)what;
    return handle;
}

static tn_status no_kernels(const tn_context *at, tn_device *device)
{
    (void)at, (void)device;
    return TN_OK;
}

static const void *no_extension(void *instance, const char *name)
{
    (void)instance, (void)name;
    return NULL;
}

void plugin_fill_defaults(tn_plugin *plugin)
{
#define DEFAULT(slot, value) plugin->slot = plugin->slot ? plugin->slot : (value)
    DEFAULT(description, "");
    DEFAULT(create, no_create);
    DEFAULT(destroy, no_destroy);
    DEFAULT(open_device, no_open_device);
    DEFAULT(close_device, no_close);
    DEFAULT(open_stream, no_open_stream);
    DEFAULT(close_stream, no_close);
    DEFAULT(sync, no_sync);
    DEFAULT(copy, no_copy);
    DEFAULT(dtype_usage, usage_as_host);
    DEFAULT(native_handle, handle_itself);
    DEFAULT(list_kernels, no_kernels);
    DEFAULT(extension, no_extension);
#undef DEFAULT
}

bool plugin_opens_streams(const tn_plugin *plugin)
{
    return plugin->open_stream != no_open_stream && plugin->close_stream != no_close &&
           plugin->sync != no_sync;
}

static bool is_error_code(tn_status status)
{
#define IS(name, number) || status == (name)
    return status != TN_OK && status != TN_DECLINED && (false TN_STATUS_TABLE(IS));
#undef IS
}

tn_status plugin_failure(tn_status status, uint32_t serial)
{
    bool explained = error_serial() != serial;
    if (!is_error_code(status)) {
        return fail(TN_ERR_PLUGIN, "the plugin returned status %d, which is no error code%s%s",
                    (int)status, explained ? ": " : "", explained ? tn_last_error() : "");
    }
    if (!explained) {
        return fail(status, "the plugin returned %s and gave no reason", tn_status_name(status));
    }
    return tn_last_status() == status ? status : fail(status, "%s", tn_last_error());
}
