/* A test backend whose memory the core cannot touch. Its keys:
 *
 *   devices    how many (2)
 *   kernels    plain loops for a few f32 ops, and casts to and from bf16 (false)
 *   copy       whether it copies between its buffers itself (false)
 *   few_dtypes no storage for u16, and no arithmetic on f64 (false)
 *   wrong_add  add is off by one where its first input is above 100 (false)
 *   minor      with `kernels`, it also has cross_entropy and mish, and says that they were written
 *              for this minor version of the ABI (-1, which is neither)
 *   lacks      with `kernels`, it has none for `div` or `where`, but has recip, abs, sign and atan2
 *              (nothing)
 *   bad_op     it adds its custom op twice (false)
 */
#ifndef TESTS_REMOTE_H
#define TESTS_REMOTE_H

#include <stdatomic.h>
#include <tenon/plugin.h>

/* The extension "remote.state": what one instance saw, and what a test wants of it. */
typedef struct remote_state {
    const tn_host *host; /* for the kernels that a test registers */
    bool kernels, copies, few_dtypes, wrong_add;
    int64_t devices, minor;
    tn_op lacks;
    atomic_long buffers, bytes, allocations, copy_calls, kernel_calls, uploaded, largest_transfer;
    atomic_long broken_promises; /* calls from the core that the ABI rules out */
    atomic_bool busy;            /* a kernel has run since the last sync */
    atomic_bool declines, reduces_rows_only;
    atomic_long capacity;  /* in bytes; 0 is no limit */
    atomic_long countdown; /* the call that brings it to 0 fails with `failure` */
    _Atomic tn_status failure;
} remote_state;

typedef struct remote_buffer {
    size_t bytes;
    char *data;
} remote_buffer;

extern const tn_host *host;

/* TN_OK, or the failure that is due. */
tn_status remote_call(remote_state *state);

tn_status remote_list_kernels(const tn_context *at, tn_device *device);
tn_status remote_add_ops(tn_backend *backend);

#endif
