/* Several streams on one device, events, and copies that do not block.
 *
 *     tn_device *loader = tn_device_new_stream(device);
 *     tn_host_buffer *next = tn_host_buffer_new_pinned(device, TN_F32, 1024 * 784);
 *     tn_tensor *batch = tn_empty(TN_SHAPE(1024, 784), TN_OPTIONS(.device = loader));
 *     tn_status status = tn_upload_async(batch, next); // beside the kernels of `device`
 *     tn_tensor *y = tn_linear(tn_to_device(batch, device), weight, bias);
 *
 * A stream is a tn_device of its own, and an op runs on the stream of its inputs. tn_to_device
 * between two streams of one device copies nothing and does not block. Both handles then see the
 * same elements, and Tenon orders each read, write and release of them as the program made its
 * calls. A function named `sync` blocks the calling thread, and one named `wait` holds back a
 * stream. docs/streams.md has the rules in full.
 */
#ifndef TENON_STREAM_H
#define TENON_STREAM_H

#include <tenon/host_buffer.h>

TN_BEGIN_DECLS

/* The most streams that one device may have in use, beside its first. */
#define TN_MAX_STREAMS 256

/* A view of the device with a stream and a memory cache of its own, named as in "cuda:0/1". It
 * lasts as long as the device, and need not be released. The view of an autodiff twin is a twin.
 * Where the plugin offers no events, the view shares the device's one stream, and gives the same
 * results without the overlap. */
TN_API tn_device *tn_device_new_stream(tn_device *device);

/* Empties the view's cache, and lets a later tn_device_new_stream give it out again. Its tensors
 * stay valid. It does nothing for NULL, or for a device's first stream. */
TN_API void tn_device_release_stream(tn_device *view);

/* The device that a view was made from, or the device itself. For a twin it is a twin. */
TN_API tn_device *tn_device_first_stream(tn_device *device);

/* Whether the views of the device have streams of their own, so that their work may overlap. */
TN_API bool tn_device_has_streams(const tn_device *device);

/* A moment in one stream: the end of the work that was queued when it was recorded. It is in no
 * scope, and it keeps its runtime alive. */
typedef struct tn_stream_event tn_stream_event;

/* Where the plugin offers no events, this waits for the device and reads the host's clock. */
TN_API tn_stream_event *tn_stream_event_record(tn_device *device);

/* Frees an event (NULL too), without waiting for it. */
TN_API void tn_stream_event_release(tn_stream_event *event);

/* The first waits until the device has reached the event, and the second only asks. */
TN_API TN_MUST_USE tn_status tn_stream_event_sync(tn_stream_event *event);
TN_API TN_MUST_USE tn_status tn_stream_event_query(tn_stream_event *event, bool *reached);

/* Waits for two events of one device, on any of its streams, and gives the time between them. */
TN_API TN_MUST_USE tn_status tn_stream_event_elapsed(tn_stream_event *start, tn_stream_event *end,
                                                     double *seconds);

/* Holds back the later work of a stream until the event is reached. For an event of another device
 * the calling thread waits. Tensors need no such call. */
TN_API TN_MUST_USE tn_status tn_device_wait_event(tn_device *device, tn_stream_event *event);

/* These two order a stream of Tenon's and one that the program made with the vendor's own API, such
 * as a CUstream; NULL is the vendor's default stream. tn_device_wait_native holds back the device's
 * later work until what is now on the native stream is done, or fails with TN_ERR_UNSUPPORTED_OP.
 * tn_device_hold_native holds back the native stream until the device's queued work is done. If the
 * plugin cannot do that, the calling thread waits for the device. */
TN_API TN_MUST_USE tn_status tn_device_wait_native(tn_device *device, void *native_stream);
TN_API TN_MUST_USE tn_status tn_device_hold_native(tn_device *device, void *native_stream);

/* A buffer of zeros that the device, on any of its streams, can copy to and from without blocking.
 * It keeps the runtime alive. Where the plugin pins no memory, it is an ordinary buffer. */
TN_API tn_host_buffer *tn_host_buffer_new_pinned(tn_device *device, tn_dtype dtype, int64_t length);
TN_API bool tn_host_buffer_is_pinned(const tn_host_buffer *buffer);

/* Each queues a copy on the tensor's stream. The buffer has the tensor's dtype and count, in
 * row-major order. Unless it is pinned for that device, the copy is done before the call returns.
 *
 * The buffer remembers the copy. Every function that gives out its elements or frees it waits for
 * that first, so call tn_host_buffer_data again instead of keeping its pointer. One thread at a
 * time may use a buffer. */
TN_API TN_MUST_USE tn_status tn_upload_async(tn_tensor *to, tn_host_buffer *from);
TN_API TN_MUST_USE tn_status tn_download_async(tn_host_buffer *to, const tn_tensor *from);

/* Waits for the buffer's copies, and reports their failure. */
TN_API TN_MUST_USE tn_status tn_host_buffer_sync(const tn_host_buffer *buffer);

TN_END_DECLS
#endif
