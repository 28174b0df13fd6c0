/* Several streams on one device: an optional capability, since 1.1. Read <tenon/plugin.h> first. A
 * plugin opts in by offering events, and is otherwise never asked for a second stream:
 *
 *     static tn_status record_event(const tn_context *at, void *event)
 *     {
 *         return checked(acme_signal(at->stream, event));
 *     }
 *
 *     static tn_status wait_event(const tn_context *at, void *event)
 *     {
 *         return checked(acme_hold_until(at->stream, event));
 *     }
 *
 *     static const tn_stream_backend streams = {
 *         .size = sizeof streams, .create_event = create_event, .destroy_event = destroy_event,
 *         .record_event = record_event, .wait_event = wait_event, .sync_event = sync_event,
 *         .query_event = query_event,
 *     };
 *
 * It sets tn_plugin.streams to that table, and has `open_stream`, `close_stream` and `sync`.
 *
 * Streams  `open_stream` is called once more for each further stream. Each is in order within
 *          itself, and the core inserts the waits between them. A buffer of the device may be used
 *          on any of them. Kernels and dtypes are listed once, on the first.
 * State    What a kernel keeps between calls, such as a workspace, belongs in the stream. The core
 *          keeps attachments and the groups of eager ops apart for each stream.
 * Events   An event is created, recorded, synced, queried and destroyed with the context of one
 *          stream. Any stream of the same device may wait for it.
 * Threads  Any thread may call any of these functions, and several may at once, also with one
 *          stream. Several may wait for, sync or query one event at once.
 */
#ifndef TENON_PLUGIN_STREAM_H
#define TENON_PLUGIN_STREAM_H

#include <tenon/plugin.h>

TN_BEGIN_DECLS

/* Host memory that the device can reach by itself. The core owns this struct and sets its size. */
typedef struct tn_pinned {
    uint32_t size;
    void *data;   /* its address in this process */
    void *handle; /* optional: the plugin's own name for it */
} tn_pinned;

/* tn_plugin.streams. The host copies the table. */
typedef struct tn_stream_backend {
    uint32_t size;

    /* Required. Makes and frees an event. Only one that is `timed` is given to `elapsed`. An event
     * may be destroyed before it is reached, and while streams still wait for it. */
    tn_status (*create_event)(const tn_context *at, bool timed, void **event);
    void (*destroy_event)(const tn_context *at, void *event);

    /* Required. Sets the event to the end of what is now queued on the stream. It may be recorded
     * again at once, which does not change the waits that were queued before. */
    tn_status (*record_event)(const tn_context *at, void *event);

    /* Required. Holds back the later work of the stream until the event's present moment is
     * reached, and does not block the calling thread. */
    tn_status (*wait_event)(const tn_context *at, void *event);

    /* Required. The first blocks until the event is reached, and the second does not. */
    tn_status (*sync_event)(const tn_context *at, void *event);
    tn_status (*query_event)(const tn_context *at, void *event, bool *reached);

    /* Optional. The time between two events of the device, both of which were reached. */
    tn_status (*elapsed)(const tn_context *at, void *start, void *end, double *seconds);

    /* Optional, but these four functions come together. `allocate_pinned` sets memory->data and, if
     * it likes, memory->handle. The memory serves every stream of the device. It is freed only
     * after its copies are done, and `bytes` is then what was requested. */
    tn_status (*allocate_pinned)(const tn_context *at, const tn_allocation *request,
                                 tn_pinned *memory);
    void (*free_pinned)(const tn_context *at, const tn_pinned *memory, size_t bytes);

    /* Each queues a copy of any byte range on the stream, and returns without waiting for it. */
    tn_status (*upload_pinned)(const tn_context *at, void *buffer, size_t offset,
                               const tn_pinned *from, size_t from_offset, size_t bytes);
    tn_status (*download_pinned)(const tn_context *at, void *buffer, size_t offset,
                                 const tn_pinned *to, size_t to_offset, size_t bytes);

    /* Optional. `native` is a stream of the vendor's API that someone else made, and NULL is the
     * vendor's default stream. The first holds back the later work of at->stream until what is now
     * on `native` is done, and the second is the reverse. Each may give TN_DECLINED. The native
     * stream stays its maker's. */
    tn_status (*wait_native)(const tn_context *at, void *native);
    tn_status (*hold_native)(const tn_context *at, void *native);
} tn_stream_backend;

TN_END_DECLS
#endif
