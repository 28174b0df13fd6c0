/* The plugin's state: an instance for each [backend.*] section, its devices, and their streams. */
#ifndef GPU_DEVICE_H
#define GPU_DEVICE_H

#include <pthread.h>
#include <stdatomic.h>

#include "host/driver.h"
#include "host/kernels.h"
#include "host/library.h"
#include "kernels/args.h"

typedef struct gpu_instance {
    tn_backend *backend;
    const char *blas;       /* "auto", "off" or a library's path */
    bool tf32, tf32_is_set; /* by the key, which the precision level gives way to */
    bool defer_index_errors;
    bool fusion, device_graphs;
    const char *collective_library; /* as `blas` */
} gpu_instance;

static inline bool gpu_is_reduced(const tn_context *at)
{
    return TN_HAS_FIELD(at, tn_context, precision) && at->precision >= TN_PRECISION_REDUCED;
}

/* Whether f32 products round their inputs for the tensor cores. */
static inline bool gpu_uses_tf32(const tn_context *at)
{
    const gpu_instance *instance = at->instance;
    return instance->tf32_is_set ? instance->tf32 : gpu_is_reduced(at);
}

typedef struct gpu_device {
    gpu_peer peer;
    gpu_card card;
    atomic_bool started;
    atomic_uint_least64_t friends; /* the devices to which it has asked for a direct path */
    pthread_mutex_t lock;          /* over starting, `streams` and `modules` */
    struct gpu_stream *streams;    /* those that have started */
    unsigned streams_started;
    atomic_bool trusts_blas, has_logged_no_blas;
    void *modules[GPU_IMAGE_COUNT];
    void *_Atomic functions[GPU_KERNEL_COUNT][TN_DTYPE_COUNT];

    /* These belong to collective/. */
    atomic_bool has_had_groups;
    _Atomic tn_status spoiled; /* by an aborted collective, or TN_OK */
    gpu_reason why_spoiled;
    struct gpu_postponed *_Atomic postponed;
} gpu_device;

/* Two halves of pinned memory, so that the host fills one while the device drains the other. */
typedef struct gpu_staging {
    pthread_mutex_t lock;
    char *memory;
    void *events[2]; /* each follows the last copy of its half */
    int half;
    size_t used; /* of that half, by uploads that may still be queued */
} gpu_staging;

/* What a recorder, a stream on which work is captured, has met in the present capture. */
typedef struct gpu_recording {
    bool is_recorder;
    bool checks_indices;
    const char *refusal; /* why the capture must be given up, or NULL */
} gpu_recording;

typedef struct gpu_stream {
    void *native;
    atomic_bool started;
    gpu_staging staging;
    pthread_mutex_t report_lock; /* over reading it; if a call reports, from its launch on */
    volatile gpu_report *report; /* pinned */
    struct gpu_stream *sibling;
    uint64_t bit; /* stands for it in a set of streams; past 64 streams, some share one */
    /* With `index_errors = sync`: the streams whose reports bear on the work that is queued here.
     */
    atomic_uint_least64_t unreported;
    pthread_mutex_t blas_lock;
    struct gpu_blas *blas; /* NULL if there is none */
    void *blas_library, *workspace;
    bool blas_tried;
    pthread_mutex_t recorder_lock; /* over a whole capture */
    struct gpu_stream *recorder;   /* NULL until the first; it borrows `report` */
    gpu_recording recording;
} gpu_stream;

/* Makes the device's context and the stream, unless they exist. Opening them does not, since a
 * context takes time and memory that a list of devices should not. */
tn_status gpu_start_stream(const tn_context *at);

/* Comes before every use of the driver, and gpu_driver_leave after, so that any thread works and
 * keeps its own current device. It starts the stream. */
tn_status gpu_enter(const tn_context *at, int *token);

/* The same for giving something back, which cannot fail: false if it must be left to the system. */
bool gpu_enter_to_release(const gpu_device *device, int *token);

/* Comes before whatever a capture forbids: waiting, allocating, loading, or using host memory. On a
 * recorder it is TN_DECLINED, and the capture is given up for this reason. Else it is TN_OK. */
tn_status gpu_refuse_in_capture(const tn_context *at, const char *reason);

/* These two bracket the launches of kernels that check indices, on an entered device. The second
 * passes on `status`, unless an index was out of range. In a capture, that is left to the replay.
 */
gpu_report *gpu_begin_report(const tn_call *call);
tn_status gpu_end_report(const tn_call *call, tn_status status);

/* On an entered device, after a wait for work that follows the index checks of a set of streams:
 * TN_ERR_INDEX if one of them has a report. */
tn_status gpu_collect_reports(gpu_device *device, uint64_t streams);

/* Holds back what comes next on one of the driver's streams until what is now on the other is done.
 * `earlier` is of the entered device. It returns the driver's code. */
int gpu_order_streams(void *earlier, void *later);

/* gpu_sync on an entered device. */
tn_status gpu_finish(const tn_context *at);

/* The functions of tn_plugin. */
tn_status gpu_open_device(void *instance, int32_t index, void **opened);
void gpu_close_device(void *instance, void *opened);
tn_status gpu_open_stream(void *device, void **opened);
void gpu_close_stream(void *device, void *opened);
tn_status gpu_sync(const tn_context *at);

#endif
