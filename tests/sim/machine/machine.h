/* The machine behind both vendors' libraries: a few devices each, under one lock. */
#ifndef SIM_MACHINE_H
#define SIM_MACHINE_H

#include <stdbool.h>
#include <stddef.h>

#include "sim.h"

/* The codes that CUDA and HIP share. Each vendor's file holds these to its header. */
enum {
    SIM_OK = 0,
    SIM_INVALID_VALUE = 1,
    SIM_OUT_OF_MEMORY = 2,
    SIM_NOT_INITIALIZED = 3,
    SIM_DEINITIALIZED = 4,
    SIM_INVALID_DEVICE = 101,
    SIM_INVALID_IMAGE = 200,
    SIM_INVALID_CONTEXT = 201,
    SIM_NO_BINARY = 209,
    SIM_INVALID_HANDLE = 400,
    SIM_ILLEGAL_STATE = 401,
    SIM_NOT_FOUND = 500,
    SIM_NOT_READY = 600,
    SIM_ILLEGAL_ADDRESS = 700,
    SIM_CAPTURE_UNSUPPORTED = 900,
    SIM_CAPTURE_INVALIDATED = 901,
    SIM_CAPTURE_ISOLATION = 905,
    SIM_CAPTURE_IMPLICIT = 906,
    SIM_CAPTURED_EVENT = 907,
    SIM_CAPTURE_WRONG_THREAD = 908
};

#define SIM_SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #theirs " differs")

typedef enum sim_vendor { SIM_CUDA, SIM_HIP } sim_vendor;
enum { SIM_MOST_DEVICES = 8, SIM_MULTIPROCESSORS = 2 };

typedef struct sim_context {
    sim_vendor vendor;
    int index;
    int references;
    int sticky; /* the error that ended it */
    size_t allocated;
} sim_context;

_Noreturn void sim_misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *sim_host_memory(size_t bytes);

/* calls.c: the first line of every function of a vendor. It holds the lock to the end of the block,
 * and returns from the function if the call is to fail. */
#define SIM_BEGIN(vendor, kind)                                                                    \
    const int verdict __attribute__((cleanup(sim_end_call))) =                                     \
        sim_begin_call(vendor, __func__, kind)
#define SIM_CALL(vendor, kind)                                                                     \
    SIM_BEGIN(vendor, kind);                                                                       \
    if (verdict != SIM_OK) {                                                                       \
        return verdict;                                                                            \
    }
typedef enum sim_call_kind { SIM_STARTS, SIM_WORKS, SIM_RELEASES } sim_call_kind;
int sim_begin_call(sim_vendor vendor, const char *function, sim_call_kind kind);
void sim_end_call(const int *verdict);

/* Queued work that waits for another rank lets go of the lock meanwhile. The third does so for a
 * moment, for a thread that waits behind such work. */
void sim_lock(void);
void sim_unlock(void);
void sim_pause(void);

extern struct sim_launches {
    _Atomic int64_t graphs, kernels;
} sim_launched;

/* devices.c. The context is NULL for an index that is out of range. */
int sim_device_count(void);
sim_context *sim_primary(sim_vendor vendor, int index);
const char *sim_target(sim_vendor vendor, int index);
int sim_warp_size(const sim_context *context);
int sim_version(int usual);
size_t sim_memory_bytes(void);
int sim_name(sim_vendor vendor, int index, char *name, int size);
const char *sim_generic_target(const char *chip); /* NULL for a chip in no family */
bool sim_uuids_are(const char *kind);
void sim_uuid(sim_vendor vendor, int index, char bytes[16]);

/* The context of the calling thread, which each vendor keeps in its own way; or NULL. */
extern sim_context *(*sim_current[2])(void);

/* objects.c: handles. Each belongs to the context that made it, and starts with this. */
typedef enum sim_kind {
    SIM_STREAM,
    SIM_EVENT,
    SIM_MODULE,
    SIM_FUNCTION,
    SIM_BLAS,
    SIM_COMMUNICATOR,
    SIM_GRAPH,
    SIM_EXECUTABLE
} sim_kind;
typedef struct sim_object {
    sim_kind kind;
    sim_context *context;
    struct sim_object *next;
    uint64_t serial; /* no two handles share one, even at one address */
    bool is_default; /* it is the driver's own, and so no leak */
} sim_object;

/* SIM_OK if work can be done in the context. */
int sim_usable(const sim_context *context);
int sim_create(sim_context *context, sim_kind kind, size_t bytes, void *handle_out);
void sim_destroy(void *object);

/* SIM_OK for a live handle of that kind, in a usable context: `context`, unless that is NULL. */
int sim_check(const void *handle, sim_kind kind, const sim_context *context);

/* 0 for a handle that is not alive. */
uint64_t sim_object_serial(const void *handle);

/* memory.c */
int sim_allocate(sim_context *context, size_t bytes, bool pinned, void **address);
int sim_free(const sim_context *context, void *address, bool pinned);
int64_t sim_live_buffers(void);

/* Memory that the host and all of the vendor's devices reach at one address. It is freed as a
 * device's is. */
int sim_allocate_managed(sim_context *context, size_t bytes, void *address_out);

/* A number that no other buffer has had; 0 for an address that is in none. */
uint64_t sim_buffer_serial(const void *address);

/* Where the host can reach a range of one of the context's buffers; NULL if it is not in one. */
void *sim_reach(const sim_context *context, const void *address, size_t bytes, bool pinned);

/* Makes the device addresses among a kernel's arguments ones that the host can follow. */
void sim_translate(const sim_context *context, void *args, size_t bytes, const char *kernel);

/* clock.c. Gives the time at which work ends, on a stream that is free from the given time. */
typedef enum sim_activity {
    SIM_IDLES,
    SIM_COMPUTES,
    SIM_UPLOADS,
    SIM_DOWNLOADS,
    SIM_COPIES,
    SIM_ACTIVITY_COUNT
} sim_activity;
int64_t sim_schedule(int64_t free_from, sim_activity activity, size_t bytes);
void sim_host_reaches(int64_t time, bool by_waiting);

/* streams.c. Work runs only when something waits for it. `payload` is copied. */
typedef void (*sim_work)(sim_context *context, void *payload);
int sim_stream_create(sim_context *context, void *stream_out);

/* A blocking stream and its context's legacy stream wait for each other's earlier work. */
int sim_stream_create_blocking(sim_context *context, void *stream_out);

/* The stream behind a handle. NULL and 1 are the context's legacy stream, and 2 is the calling
 * thread's default stream there. */
void *sim_resolve_stream(sim_context *context, void *stream_handle);
int sim_stream_destroy(void *stream_handle);
int sim_enqueue(const sim_context *context, void *stream_handle, sim_work work, const void *payload,
                size_t bytes);
int sim_stream_sync(void *stream_handle);
/* Runs what is queued, as the device would by itself. It is no wait of the host. */
void sim_stream_run(void *stream_handle);
int sim_stream_query(void *stream_handle);
int sim_context_sync(const sim_context *context);

/* SIM_OK if the stream can take work of the context. NULL, which is unresolved, never can. */
int sim_check_stream(const sim_context *context, const void *stream_handle);

/* sim_enqueue for a kernel or a product, which it counts. */
int sim_enqueue_kernel(const sim_context *context, void *stream_handle, sim_work work,
                       const void *payload, size_t bytes);
void sim_drain(const sim_context *context);

/* A point in a stream's work, and its simulated time. */
typedef struct sim_mark {
    uint64_t serial, queued;
    int64_t time;
} sim_mark;
sim_mark sim_mark_stream(void *stream_handle);
void sim_hold_until(void *stream_handle, sim_mark mark);
void sim_wait_for_mark(sim_mark mark);
bool sim_is_reached(sim_mark mark);

/* SIM_OK or SIM_NOT_READY. Work that is asked about moves on by one step, so that a loop ends. */
int sim_poll_mark(sim_mark mark);

typedef struct sim_side {
    const sim_context *context;
    const void *address;
    bool pinned;
} sim_side;
int sim_copy(const sim_context *context, sim_side to, sim_side from, size_t bytes,
             void *stream_handle);

/* A synchronous copy from the device to any host memory. */
int sim_download_now(sim_context *context, void *to, const void *from, size_t bytes);

/* events.c. The flags are those that both vendors share. */
enum { SIM_EVENT_UNTIMED = 2, SIM_EVENT_SHARED = 4 };
int sim_event_create(sim_context *context, void *event_out);
int sim_event_create_with_flags(sim_context *context, unsigned flags, void *event_out);
int sim_event_destroy(void *event_handle);
int sim_event_record(void *event_handle, void *stream_handle);
int sim_event_sync(void *event_handle);
int sim_event_query(void *event_handle);
int sim_event_elapsed(float *milliseconds, void *start_handle, void *end_handle);
int sim_event_wait(void *stream_handle, void *event_handle);

/* ranks/collectives.c. A collective may wait for a peer, so a thread that is not waiting for it
 * must not run it. The function has another thread run the work soon, or is false for any other
 * work. */
extern int sim_unfinished_collectives;
bool sim_hand_to_proxy(sim_work function, const void *payload);

/* graphs.c. An executable graph is a copy of a graph. */
typedef struct sim_graph sim_graph;
int sim_graph_create(sim_context *context, sim_graph **graph);
void sim_graph_add(sim_graph *graph, sim_work work, const void *payload, size_t bytes);
int sim_graph_instantiate(const void *graph_handle, void *executable_out);
int sim_graph_launch(const sim_context *context, const void *executable, void *stream_handle);
int sim_graph_destroy(void *graph_handle, sim_kind kind);

/* If the stream is capturing, its next work uses this, so it must be alive at every launch. */
void sim_need_buffer(const void *stream_handle, const void *address);
void sim_need_handle(const void *stream_handle, const void *handle);

/* captures.c. A capture that ends with a `failure` ends all the same, and gives no graph. */
typedef enum sim_capture_mode { SIM_GLOBAL, SIM_THREAD_LOCAL, SIM_RELAXED } sim_capture_mode;
int sim_capture_begin(void *stream_handle, sim_capture_mode mode);
int sim_capture_end(void *stream_handle, int failure, void *graph_out);
sim_capture_mode sim_exchange_capture_mode(sim_vendor vendor, sim_capture_mode mode);

/* The graph that a stream is recording, or NULL; and whether its capture was invalidated. */
sim_graph *sim_capturing(const void *stream_handle);
int sim_capture_status(const void *stream_handle);

/* Sets `*state` as the vendors do: 0 outside a capture, 1 in one, and 2 in an invalidated one. */
int sim_capture_state(const void *stream_handle, int *state);

/* Passes on `code`, and if that is a failure, invalidates the stream's capture. */
int sim_invalidate(const void *stream_handle, int code);

/* For what no mode allows: SIM_OK, unless the stream, or any of the context, is capturing. Then it
 * is `code`, and those captures are invalidated. */
int sim_forbid_on_stream(const void *stream_handle, int code);
int sim_forbid_in_context(const sim_context *context, int code);

/* The same for a call that the vendors call potentially unsafe, such as an allocation or a wait.
 * The modes of the captures and of the calling thread decide. */
int sim_unsafe_call(const sim_context *context);

/* modules.c. `code` is what the image holds for the context's device; a kernel must be named in it,
 * between `prefix` and `suffix`. */
typedef struct sim_code {
    const void *bytes;
    size_t size;
    const char *prefix, *suffix;
} sim_code;
int sim_module_load(sim_context *context, sim_code code, void *module_out);
int sim_module_unload(void *module_handle);
int sim_module_find(void *module_handle, const char *name, void *function_out);

/* `bytes` is 0 where the vendor's call does not say. */
int sim_launch(const sim_context *context, void *function_handle, const unsigned grid[3],
               const unsigned block[3], void *stream, const void *args, size_t bytes);

/* gemm.c: C = alpha op(A) op(B) + beta C in column-major order, as the reference BLAS defines it.
 */
typedef enum sim_type { SIM_UNKNOWN_TYPE, SIM_F16, SIM_BF16, SIM_F32, SIM_TF32, SIM_F64 } sim_type;
typedef struct sim_matrix {
    const void *address;
    int ld;
    int64_t stride;
    bool transposed;
} sim_matrix;
typedef struct sim_gemm {
    sim_type type;
    int m, n, k, batches;
    double alpha, beta;
    sim_matrix a, b, c;
} sim_gemm;

typedef struct sim_blas {
    sim_object object;
    void *stream;
    bool reproducible;     /* whether the caller has asked for the vendor's exact mode */
    const void *workspace; /* the caller's; without one, a product allocates */
    size_t workspace_bytes;
} sim_blas;

/* An element of memory that the host can reach. */
double sim_get(sim_type type, const void *data, int64_t at);
void sim_put(sim_type type, void *data, int64_t at, double value);

int sim_blas_create(sim_vendor vendor, void *handle_out);
int sim_blas_destroy(sim_blas *blas);
int sim_blas_set_workspace(sim_blas *blas, const void *workspace, size_t bytes);

/* SIM_INVALID_VALUE for sizes that BLAS refuses. alpha and beta are of the compute type. */
int sim_blas_gemm(sim_blas *blas, sim_gemm gemm, const void *alpha, const void *beta);

#endif
