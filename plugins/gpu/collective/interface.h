/* NCCL's interface, which RCCL shares. A toolkit may lack nccl.h, so the few functions are declared
 * here, from its manual, and a test holds them to the header. Its enums are ints. */
#ifndef GPU_COLLECTIVE_INTERFACE_H
#define GPU_COLLECTIVE_INTERFACE_H

#include <tenon/plugin_collective.h>

#include "host/library.h"

/* 2.14 brought communicators that do not block, without which no timeout can be kept. */
enum { GPU_NCCL_OLDEST = 21400 };
#define GPU_NCCL_MAGIC 0xcafebeefU

enum {
    GPU_NCCL_SUCCESS = 0,
    GPU_NCCL_SYSTEM_ERROR = 2,
    GPU_NCCL_INVALID_ARGUMENT = 4,
    GPU_NCCL_INVALID_USAGE = 5,
    GPU_NCCL_REMOTE_ERROR = 6,
    GPU_NCCL_IN_PROGRESS = 7
};
enum { GPU_NCCL_SUM = 0, GPU_NCCL_PRODUCT = 1, GPU_NCCL_MAX = 2, GPU_NCCL_MIN = 3 };
enum {
    GPU_NCCL_I8 = 0,
    GPU_NCCL_U8 = 1,
    GPU_NCCL_I32 = 2,
    GPU_NCCL_U32 = 3,
    GPU_NCCL_I64 = 4,
    GPU_NCCL_U64 = 5,
    GPU_NCCL_F16 = 6,
    GPU_NCCL_F32 = 7,
    GPU_NCCL_F64 = 8,
    GPU_NCCL_BF16 = 9
};

/* The config as 2.14 had it. A later library fills in the fields that `version` lacks. */
typedef struct gpu_nccl_config {
    size_t size;
    unsigned magic, version;
    int blocking;
} gpu_nccl_config;

/* The types of the parameters, which the test replaces with those of nccl.h. */
#ifndef GPU_NCCL_TYPES
typedef int gpu_nccl_result, gpu_nccl_dtype, gpu_nccl_op;
typedef void *gpu_nccl_comm, *gpu_nccl_stream;
typedef tn_communicator_id gpu_nccl_id;
typedef gpu_nccl_config gpu_nccl_options;
#endif

/* The version comes first, so that a library which lacks the others can still say why. */
/* clang-format off */
#define GPU_NCCL_FUNCTIONS(X) \
    X(gpu_nccl_result, ncclGetVersion, (int *)) \
    X(const char *, ncclGetErrorString, (gpu_nccl_result)) \
    X(const char *, ncclGetLastError, (gpu_nccl_comm)) \
    X(gpu_nccl_result, ncclGetUniqueId, (gpu_nccl_id *)) \
    X(gpu_nccl_result, ncclCommInitRankConfig, \
      (gpu_nccl_comm *, int, gpu_nccl_id, int, gpu_nccl_options *)) \
    X(gpu_nccl_result, ncclCommGetAsyncError, (gpu_nccl_comm, gpu_nccl_result *)) \
    X(gpu_nccl_result, ncclCommFinalize, (gpu_nccl_comm)) \
    X(gpu_nccl_result, ncclCommDestroy, (gpu_nccl_comm)) \
    X(gpu_nccl_result, ncclCommAbort, (gpu_nccl_comm)) \
    X(gpu_nccl_result, ncclAllReduce, \
      (const void *, void *, size_t, gpu_nccl_dtype, gpu_nccl_op, gpu_nccl_comm, gpu_nccl_stream)) \
    X(gpu_nccl_result, ncclReduceScatter, \
      (const void *, void *, size_t, gpu_nccl_dtype, gpu_nccl_op, gpu_nccl_comm, gpu_nccl_stream)) \
    X(gpu_nccl_result, ncclAllGather, \
      (const void *, void *, size_t, gpu_nccl_dtype, gpu_nccl_comm, gpu_nccl_stream)) \
    X(gpu_nccl_result, ncclBroadcast, \
      (const void *, void *, size_t, gpu_nccl_dtype, int, gpu_nccl_comm, gpu_nccl_stream)) \
    X(gpu_nccl_result, ncclSend, \
      (const void *, size_t, gpu_nccl_dtype, int, gpu_nccl_comm, gpu_nccl_stream)) \
    X(gpu_nccl_result, ncclRecv, \
      (void *, size_t, gpu_nccl_dtype, int, gpu_nccl_comm, gpu_nccl_stream))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define GPU_NCCL_POINTER(result, name, parameters) result(*name) parameters;

typedef struct gpu_nccl {
    GPU_NCCL_FUNCTIONS(GPU_NCCL_POINTER)
} gpu_nccl;

/* Opens the library that the config chooses, or fails with TN_ERR_NO_DEVICE and what to do. */
tn_status gpu_nccl_open(const tn_context *at, gpu_nccl *nccl);

/* The status for a result that is a failure, and in `why` that the library could not do `action`.
 * It calls nothing of the core's, so any thread may. */
tn_status gpu_nccl_explain(const gpu_nccl *nccl, int result, const char *action, gpu_reason *why);

#endif
