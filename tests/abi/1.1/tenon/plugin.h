/* The plugin ABI: all that a backend needs. A plugin includes this header, links nothing of Tenon,
 * and exports one symbol. This is a whole backend, on which every op runs:
 *
 *     #include <stdlib.h>
 *     #include <string.h>
 *     #include <tenon/plugin.h>
 *
 *     static const tn_host *host;
 *
 *     static tn_status list_devices(void *instance, tn_backend *backend)
 *     {
 *         tn_device_desc device = {.size = sizeof device, .model = "Acme One"};
 *         return host->add_device(backend, &device);
 *     }
 *
 *     static tn_status allocate(const tn_context *at, const tn_allocation *request, void **buffer)
 *     {
 *         *buffer = aligned_alloc(request->alignment, request->bytes);
 *         return *buffer ? TN_OK : host->fail(TN_ERR_OUT_OF_MEMORY, "the card is full");
 *     }
 *
 *     static void release(const tn_context *at, void *buffer, size_t bytes)
 *     {
 *         free(buffer);
 *     }
 *
 *     static tn_status upload(const tn_context *at, void *buffer, size_t offset, const void *from,
 *                             size_t bytes)
 *     {
 *         memcpy((char *)buffer + offset, from, bytes);
 *         return TN_OK;
 *     }
 *
 *     static tn_status download(const tn_context *at, void *buffer, size_t offset, void *to,
 *                               size_t bytes)
 *     {
 *         memcpy(to, (char *)buffer + offset, bytes);
 *         return TN_OK;
 *     }
 *
 *     const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
 *     {
 *         static const tn_plugin plugin = {
 *             .size = sizeof plugin, .abi = TN_ABI_VERSION, .description = "Acme 1.0",
 *             .list_devices = list_devices, .allocate = allocate, .free = release,
 *             .upload = upload, .download = download,
 *         };
 *         host = services;
 *         return &plugin;
 *     }
 *
 * Build it with `cc -shared -fPIC acme.c -o libtenon-acme.so`, and name it in a config file:
 *
 *     [backend.acme]
 *     library = ./libtenon-acme.so
 *
 * Each kernel that it then adds (<tenon/kernel.h>) takes an op off the host backend.
 *
 * State    One library may serve several [backend.*] sections and runtimes at once, so keep state
 *          in the instance. The library is never unloaded.
 * Threads  Any function may be called from any thread, and those that take a tn_context from
 *          several at once.
 * Order    A device has one in-order stream, unless the plugin offers `streams`. Kernels and `copy`
 *          may be deferred on it, and the core reuses a buffer as soon as the work on it is queued.
 *          It syncs before it calls `free`.
 * Errors   Return host->fail(code, why). Never abort, exit or print. Say what the user can do.
 * Owning   A pointer that either side is given is borrowed until that function returns, unless its
 *          comment says otherwise. A function that fails frees what it has made, and the core then
 *          makes no matching call of `free`, `release`, `close_device` or the like.
 * Growth   Structs start with their size and grow only at the end, past any padding that they had.
 *          The few structs without a size never change. A plugin loads into any host of its major
 *          ABI version; test a newer service with TN_HAS_FIELD before using it.
 */
#ifndef TENON_PLUGIN_H
#define TENON_PLUGIN_H

#include <tenon/custom_op.h>
#include <tenon/kernel.h>
#include <tenon/log.h>

TN_BEGIN_DECLS

#define TN_ABI_MAKE(major, minor) ((uint32_t)(major) << 16 | (uint32_t)(minor))
#define TN_ABI_MAJOR(abi) ((uint32_t)(abi) >> 16)
#define TN_ABI_MINOR(abi) ((uint32_t)(abi)&0xffffU)
#define TN_ABI_VERSION TN_ABI_MAKE(1, 1)

/* Whether a struct from the other side of the ABI is long enough to have `field`. */
#define TN_HAS_FIELD(pointer, type, field)                                                         \
    ((pointer)->size >= offsetof(type, field) + sizeof((pointer)->field))

/* One device. The host copies all of it, strings too. Only `size` and `model` are required. */
typedef struct tn_device_desc {
    uint32_t size;
    bool host_memory;  /* buffer handles are addresses that the core may use after a sync */
    const char *model; /* as its maker calls it */
    const char *uuid;  /* lets a config say BACKEND:UUID */
    uint64_t memory_bytes;
    /* The DLDevice, where a buffer handle is what DLPack calls `data`. 0 means no DLPack, or the
     * CPU for host memory. */
    int32_t dlpack_type, dlpack_id;
    /* Since 1.1. The dtypes of new tensors, unless the config says otherwise. 0 is f32 or i32. */
    tn_dtype float_dtype, int_dtype;
    /* Since 1.1. A second DLPack device type whose memory it can use, such as managed memory. */
    int32_t dlpack_shared_type;
    /* Since 1.1. A buffer handle is an address on the device, to which an offset may be added. */
    bool device_addresses;
} tn_device_desc;

/* A request for device memory. */
typedef struct tn_allocation {
    uint32_t size;
    size_t bytes;     /* not 0, and a multiple of the alignment */
    size_t alignment; /* a power of two */
} tn_allocation;

/* The vendor's own objects that a program may ask for. */
typedef enum tn_native {
    TN_NATIVE_NONE = 0,
    TN_NATIVE_BUFFER = 1,
    TN_NATIVE_STREAM = 2,
    TN_NATIVE_DEVICE = 3
} tn_native;

/* What the host offers. The table is the same for every runtime, and lasts forever. */
typedef struct tn_host {
    uint32_t size;

    /* Records why the running call failed, on the thread that the core called, and returns
     * `status`. TN_ERR_NO_DEVICE says that hardware or a driver is absent, not that the plugin is
     * broken. TN_ERR_DEVICE_LOST ends the device. */
    tn_status (*fail)(tn_status status, const char *format, ...) TN_PRINTF(2);

    /* Writes one line to the log, if the config's level lets it through. */
    void (*log)(tn_backend *backend, tn_log_level level, const char *format, ...) TN_PRINTF(3);

    /* The keys of the plugin's [backend.*] section. Read them in `create` or `list_devices`: one
     * that is still unread after those draws a warning. `option` gives the text, which lasts as
     * long as the instance, or NULL. The others leave `*value` alone if the key is absent, and
     * fail with file and line if it is bad. `choices` ends with NULL, and `*value` indexes it. */
    const char *(*option)(tn_backend *backend, const char *key);
    tn_status (*option_bool)(tn_backend *backend, const char *key, bool *value);
    tn_status (*option_int)(tn_backend *backend, const char *key, int64_t min, int64_t max,
                            int64_t *value);
    tn_status (*option_choice)(tn_backend *backend, const char *key, const char *const *choices,
                               int32_t *value);

    /* Like `fail` with TN_ERR_CONFIG, and adds the key's file, line and value. */
    tn_status (*reject_option)(tn_backend *backend, const char *key, const char *format, ...)
        TN_PRINTF(3);

    /* From `list_devices`: adds the next device. */
    tn_status (*add_device)(tn_backend *backend, const tn_device_desc *device);

    /* From `list_kernels`: copies one kernel. Those for one op and dtype are tried in the order in
     * which they were added. An op or dtype that this host does not know is ignored. */
    tn_status (*add_kernel)(tn_device *device, const tn_kernel *kernel);

    /* From a kernel, on the thread that the core called: a buffer from the device's cache, which
     * is the kernel's own until its work on the stream is done. Pass the very pointer that the
     * kernel was given as `call`, and not a copy of the struct. */
    tn_status (*scratch)(const tn_call *call, size_t bytes, void **buffer);

    /* From `create` or `list_devices`: copies a custom op, for all of the backend's devices. */
    tn_status (*add_op)(tn_backend *backend, const tn_custom_op *op);

    /* Since 1.1. The services of <tenon/plugin_graph.h>. */
    const struct tn_graph_services *graphs;

    /* Since 1.1. The services of <tenon/plugin_contents.h>, which keep packed weights. */
    const struct tn_contents_services *contents;

    /* Since 1.1. Paths, a cache folder and trace events: see <tenon/plugin_services.h>. */
    const struct tn_plugin_services *services;
} tn_host;

/* What a plugin offers. The host copies this table. The tables that it points to must last forever,
 * as static ones do. */
typedef struct tn_plugin {
    uint32_t size;           /* sizeof(tn_plugin) */
    uint32_t abi;            /* TN_ABI_VERSION */
    const char *description; /* optional: vendor and version, for `tenon doctor` */

    /* Required. Calls host->add_device for each device, without starting any. With none, it fails
     * with TN_ERR_NO_DEVICE and the reason. */
    tn_status (*list_devices)(void *instance, tn_backend *backend);

    /* Required. Gives linear memory behind a handle that is not NULL, or TN_ERR_OUT_OF_MEMORY. The
     * core caches buffers, so this may be slow. */
    tn_status (*allocate)(const tn_context *at, const tn_allocation *request, void **buffer);

    /* Required. Frees a buffer; `bytes` is what was requested. */
    void (*free)(const tn_context *at, void *buffer, size_t bytes);

    /* Required. Writes any byte range of a buffer, in stream order, and has finished with `from`
     * when it returns. */
    tn_status (*upload)(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes);

    /* Required. Reads any byte range after the work before it, and is complete when it returns. */
    tn_status (*download)(const tn_context *at, void *buffer, size_t offset, void *to,
                          size_t bytes);

    /* Optional. Makes and frees the state of one [backend.*] section. `backend` lasts until
     * `destroy`, which comes after every device has closed. */
    tn_status (*create)(tn_backend *backend, void **instance);
    void (*destroy)(void *instance);

    /* Optional. Starts device number `index` when it is first used, and stops it after its last
     * buffer is freed. */
    tn_status (*open_device)(void *instance, int32_t index, void **device);
    void (*close_device)(void *instance, void *device);

    /* Optional. Makes and frees a stream on an open device. */
    tn_status (*open_stream)(void *device, void **stream);
    void (*close_stream)(void *device, void *stream);

    /* Optional, but needed if any work is deferred. Waits for the stream, and reports what failed
     * on it. */
    tn_status (*sync)(const tn_context *at);

    /* Optional. Copies between two buffers of this instance, on one device or two, in the order of
     * both streams. The ranges do not overlap. On TN_DECLINED the core goes through the host. */
    tn_status (*copy)(const tn_context *to, void *to_buffer, size_t to_offset,
                      const tn_context *from, void *from_buffer, size_t from_offset, size_t bytes);

    /* Optional. The tn_usage bits of a dtype, and 0 for one that the plugin does not know. Without
     * it the device has what the host backend has. */
    uint32_t (*dtype_usage)(const tn_context *at, tn_dtype dtype);

    /* Optional. The vendor's object behind a handle (the buffer, at->stream or at->device).
     * Without it, programs get the handle itself. */
    void *(*native_handle)(const tn_context *at, tn_native what, void *handle);

    /* Optional. Calls host->add_kernel for each kernel of a device that has just opened. */
    tn_status (*list_kernels)(const tn_context *at, tn_device *device);

    /* Optional. Anything else, under a dotted name such as "acme.clock"; NULL if it is unknown. */
    const void *(*extension)(void *instance, const char *name);

    /* Optional, since 1.1. How it takes whole subgraphs: see <tenon/plugin_graph.h>. */
    const struct tn_graph_backend *graphs;

    /* Optional, since 1.1. Runs if the process exits before `destroy`, as most do.
     * <tenon/plugin_services.h> says what it may do. */
    void (*at_exit)(void *instance);

    /* Optional, since 1.1. Events, and with them further streams: see <tenon/plugin_stream.h>. */
    const struct tn_stream_backend *streams;

    /* Optional, since 1.1. An engine for collectives: see <tenon/plugin_collective.h>. */
    const struct tn_collective_engine *collectives;
} tn_plugin;

/* The one exported symbol. It touches no device, and may be called more than once. It returns a
 * table that lasts forever, or NULL after host->fail. */
TN_API const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *host);

TN_END_DECLS
#endif
