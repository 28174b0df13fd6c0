/* The machine behind both vendors' libraries: two devices each, under one lock. */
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
    SIM_NOT_FOUND = 500,
    SIM_ILLEGAL_ADDRESS = 700
};

#define SIM_SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #theirs " differs")

typedef enum sim_vendor { SIM_CUDA, SIM_HIP } sim_vendor;
enum { SIM_DEVICES = 2, SIM_MULTIPROCESSORS = 2 };

typedef struct sim_context {
    sim_vendor vendor;
    int index;
    int references;
    int sticky; /* the error that ended it */
    size_t allocated;
} sim_context;

_Noreturn void sim_misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* calls.c: the first line of every function of a vendor. It holds the lock to the end of the block,
 * and returns from the function if the call is to fail. */
#define SIM_CALL(vendor, kind)                                                                     \
    const int verdict __attribute__((cleanup(sim_end_call))) =                                     \
        sim_begin_call(vendor, __func__, kind);                                                    \
    if (verdict != SIM_OK) {                                                                       \
        return verdict;                                                                            \
    }
typedef enum sim_call_kind { SIM_STARTS, SIM_WORKS, SIM_RELEASES } sim_call_kind;
int sim_begin_call(sim_vendor vendor, const char *function, sim_call_kind kind);
void sim_end_call(const int *verdict);

/* devices.c. The context is NULL for an index that is out of range. */
sim_context *sim_primary(sim_vendor vendor, int index);
const char *sim_target(sim_vendor vendor, int index);
int sim_warp_size(const sim_context *context);
int sim_version(int usual);
size_t sim_memory_bytes(void);
int sim_name(sim_vendor vendor, int index, char *name, int size);
void sim_uuid(sim_vendor vendor, int index, char bytes[16]);

/* The context of the calling thread, which each vendor keeps in its own way; or NULL. */
extern sim_context *(*sim_current[2])(void);

/* objects.c: handles. Each belongs to the context that made it, and starts with this. */
typedef enum sim_kind { SIM_STREAM, SIM_EVENT, SIM_MODULE, SIM_FUNCTION, SIM_BLAS } sim_kind;
typedef struct sim_object {
    sim_kind kind;
    sim_context *context;
    struct sim_object *next;
} sim_object;

/* SIM_OK if work can be done in the context. */
int sim_usable(const sim_context *context);
int sim_create(sim_context *context, sim_kind kind, size_t bytes, void *handle_out);
void sim_destroy(void *object);

/* SIM_OK for a live handle of that kind, in a usable context: `context`, unless that is NULL. */
int sim_check(const void *handle, sim_kind kind, const sim_context *context);

/* memory.c */
int sim_allocate(sim_context *context, size_t bytes, bool pinned, void **address);
int sim_free(const sim_context *context, void *address, bool pinned);
int64_t sim_live_buffers(void);

/* Where the host can reach a range of one of the context's buffers; NULL if it is not in one. */
void *sim_reach(const sim_context *context, const void *address, size_t bytes, bool pinned);

/* Makes the device addresses among a kernel's arguments ones that the host can follow. */
void sim_translate(const sim_context *context, void *args, size_t bytes, const char *kernel);

/* streams.c. Work runs only when something waits for it. `payload` is copied. */
typedef void (*sim_work)(sim_context *context, void *payload);
int sim_stream_create(sim_context *context, void *stream_out);
int sim_stream_destroy(void *stream_handle);
int sim_enqueue(const sim_context *context, void *stream_handle, sim_work work, const void *payload,
                size_t bytes);
int sim_stream_sync(void *stream_handle);
void sim_drain(const sim_context *context);
int sim_event_create(sim_context *context, void *event_out);
int sim_event_destroy(void *event_handle);
int sim_event_record(void *event_handle, void *stream_handle);
int sim_event_sync(void *event_handle);
int sim_event_wait(void *stream_handle, void *event_handle);

typedef struct sim_side {
    const sim_context *context;
    const void *address;
    bool pinned;
} sim_side;
int sim_copy(const sim_context *context, sim_side to, sim_side from, size_t bytes,
             void *stream_handle);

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
typedef enum sim_type { SIM_UNKNOWN_TYPE, SIM_F16, SIM_BF16, SIM_F32, SIM_F64 } sim_type;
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
    bool reproducible; /* whether the caller has asked for the vendor's exact mode */
} sim_blas;

int sim_blas_create(sim_vendor vendor, void *handle_out);

/* SIM_INVALID_VALUE for sizes that BLAS refuses. alpha and beta are of the compute type. */
int sim_blas_gemm(sim_blas *blas, sim_gemm gemm, const void *alpha, const void *beta);

#endif
