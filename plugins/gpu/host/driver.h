/* What a vendor's folder gives the shared host code: its driver, call for call.
 *
 * A function that returns an int returns the driver's own code, which is 0 for success. Those after
 * gpu_driver_enter need the device to be entered. Device addresses travel as pointers.
 */
#ifndef GPU_DRIVER_H
#define GPU_DRIVER_H

#include <tenon/plugin.h>

typedef struct gpu_vendor {
    const char *description;
    int32_t dlpack_type;
    int32_t dlpack_shared_type; /* that of managed memory, or 0 */
} gpu_vendor;

extern const gpu_vendor gpu_this_vendor;

/* What is known of a device without starting it. */
typedef struct gpu_card {
    char name[256];
    char target[64];   /* "sm_90", "gfx90a" */
    char features[64]; /* AMD's modes, as ":sramecc+:xnack-" */
    unsigned char uuid[16];
    bool is_partition; /* one of NVIDIA's MIG instances */
    size_t memory_bytes;
    int multiprocessors;
    tn_dtype_set accelerated; /* by matrix units */
} gpu_card;

/* What a driver's code means for the caller. */
typedef enum gpu_fault {
    GPU_FAULT_OTHER,
    GPU_FAULT_OUT_OF_MEMORY,
    GPU_FAULT_LOST,    /* the device cannot be used again in this process */
    GPU_FAULT_NO_IMAGE /* the driver cannot run the embedded kernels */
} gpu_fault;

/* Opens and initialises the driver, and counts its devices. Fails with TN_ERR_NO_DEVICE and what
 * to do. It is called under a lock, until it first succeeds. */
tn_status gpu_driver_start(int *count);

gpu_fault gpu_driver_fault(int code);
const char *gpu_driver_error_name(int code);
int gpu_driver_describe(int index, gpu_card *card);

/* TN_ERR_NO_DEVICE, with what to do, unless the plugin was built for the card. It must be told
 * beforehand, since some drivers abort on an image that they cannot use. */
tn_status gpu_driver_check_target(const gpu_card *card);

/* A device, as either driver names it. */
typedef struct gpu_peer {
    int index;
    void *context;
} gpu_peer;

/* The context that the process shares on a device. */
int gpu_driver_open(int index, void **context);
void gpu_driver_close(int index);

/* Makes a device current on this thread, and puts back what was. */
int gpu_driver_enter(gpu_peer device, int *token);
void gpu_driver_leave(int token);

int gpu_driver_allocate(void **address, size_t bytes);
int gpu_driver_free(void *address);

/* Pinned host memory, which kernels can write at the same address. */
int gpu_driver_allocate_pinned(void **address, size_t bytes);
int gpu_driver_free_pinned(void *address);

int gpu_driver_create_stream(void **stream);
int gpu_driver_destroy_stream(void *stream);
int gpu_driver_sync_stream(void *stream);

/* What the driver calls a stream that the program names. The legacy default stream is NULL. */
void *gpu_driver_foreign_stream(void *stream);
int gpu_driver_is_capturing(void *stream, bool *is_capturing);

int gpu_driver_create_event(void **event, bool timed);
int gpu_driver_destroy_event(void *event);
int gpu_driver_record_event(void *event, void *stream);
int gpu_driver_sync_event(void *event);
int gpu_driver_query_event(void *event, bool *reached);
int gpu_driver_wait_event(void *stream, void *event);
int gpu_driver_elapsed(void *start, void *end, float *milliseconds);

/* Copies on a stream. The host's side is pinned. */
int gpu_driver_upload(void *to, const void *from, size_t bytes, void *stream);
int gpu_driver_download(void *to, const void *from, size_t bytes, void *stream);
int gpu_driver_copy(void *to, const void *from, size_t bytes, void *stream);

/* Lets `self` reach the other's memory directly if the hardware can. Copies work either way. */
void gpu_driver_enable_peer_access(gpu_peer self, gpu_peer other);
int gpu_driver_copy_peer(void *to, gpu_peer to_peer, const void *from, gpu_peer from_peer,
                         size_t bytes, void *stream);

/* `image` is what the vendor's compiler wrote, for all targets. */
int gpu_driver_load(const gpu_card *card, const void *image, size_t bytes, void **module);
int gpu_driver_unload(void *module);
int gpu_driver_find(void *module, const char *name, void **function);
int gpu_driver_launch(void *function, unsigned blocks, unsigned threads, void *args, size_t bytes,
                      void *stream);

/* NULL if the driver's graphs can be relied on, else why not. */
const char *gpu_driver_graph_obstacle(void);

/* From the first to the second, work on the stream is recorded and not done, and this thread may
 * not allocate, free, load or wait. Other threads may. The second ends the capture even when it
 * fails, and must come from the same thread. */
int gpu_driver_begin_capture(void *stream);
int gpu_driver_end_capture(void *stream, void **graph);
int gpu_driver_destroy_graph(void *graph);

/* An executable does not need its graph. */
int gpu_driver_instantiate(void *graph, void **executable);
int gpu_driver_launch_executable(void *executable, void *stream);
int gpu_driver_destroy_executable(void *executable);

#endif
