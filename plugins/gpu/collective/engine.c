/* tn_collective_engine on NCCL's interface. */
#include <stdlib.h>
#include <string.h>

#include "collective/collective.h"
#include "collective/frees.h"
#include "collective/watcher.h"
#include "host/process.h"

/* A group's pinned and device memory have one layout, with the gathered messages last. On the
 * device the numbers of the marks come first, and on the host the last one that was reached. */
enum { SENT = GPU_MARKS * sizeof(uint32_t), RECEIVED = SENT + TN_MAX_COLLECTIVE_MESSAGE };

static void *native_stream(const tn_context *at)
{
    return ((gpu_stream *)at->stream)->native;
}

static tn_status wait_for_stream(const tn_context *at, gpu_group *group)
{
    const tn_status status =
        gpu_check(gpu_driver_sync_stream(native_stream(at)), "finish a collective");
    return status == TN_OK ? gpu_group_check(group) : status;
}

static tn_status start(const tn_context *at)
{
    gpu_nccl nccl;
    return gpu_nccl_open(at, &nccl);
}

static tn_status make_id(const tn_context *at, tn_communicator_id *id)
{
    gpu_nccl nccl;
    int token = 0;
    tn_status status = gpu_nccl_open(at, &nccl);
    GPU_THEN(status, gpu_enter(at, &token));
    if (status != TN_OK) {
        return status;
    }
    const int result = nccl.ncclGetUniqueId(id);
    gpu_driver_leave(token);
    if (result == GPU_NCCL_SUCCESS) {
        return TN_OK;
    }
    gpu_reason why;
    status = gpu_nccl_explain(&nccl, result, "make an id", &why);
    return gpu_host->fail(status, "%s", why.text);
}

static tn_status allocate(const tn_context *at, gpu_group *group)
{
    const size_t bytes = RECEIVED + (size_t)group->rank_count * TN_MAX_COLLECTIVE_MESSAGE;
    void *made = NULL;
    int code = gpu_driver_allocate_pinned(&made, bytes);
    if (code == 0) {
        group->pinned = made;
        group->mark = made;
        for (uint32_t number = 0; number < GPU_MARKS; number++) {
            ((uint32_t *)made)[number] = number;
        }
    }
    if (code == 0 && (code = gpu_driver_allocate(&made, bytes)) == 0) {
        group->buffer = made;
        code = gpu_driver_upload(group->buffer, group->pinned, SENT, native_stream(at));
    }
    return gpu_check(code, "allocate the memory of a communicator");
}

/* Unless the group has failed, this lets its queued calls finish, as far as the timeout allows. */
static void end(const tn_context *at, gpu_group *group, bool broken)
{
    int token = 0;
    const bool entered = gpu_enter_to_release(at->device, &token);
    if (broken || !entered || gpu_driver_sync_stream(native_stream(at)) != 0) {
        gpu_group_abort(group);
    }
    gpu_group_end(group);
    if (entered) {
        /* After an abort, marks may still be on their way to this memory. */
        gpu_driver_sync_stream(native_stream(at));
        if (group->buffer) {
            gpu_free_when_safe(at->device, group->buffer, false);
        }
        if (group->pinned) {
            gpu_free_when_safe(at->device, group->pinned, true);
        }
        gpu_driver_leave(token);
    }
    gpu_group_release(group);
}

static void leave(const tn_context *at, void *group, bool broken)
{
    if (!gpu_groups_are_abandoned()) {
        end(at, group, broken);
    }
}

static tn_status refuse_if_abandoned(void)
{
    const tn_status status = gpu_refuse_after_fork(TN_ERR_DEVICE_LOST);
    if (status != TN_OK || !gpu_groups_are_abandoned()) {
        return status;
    }
    return gpu_host->fail(TN_ERR_PEER, "%s cannot be used once the process has begun to exit",
                          gpu_this_collectives.library);
}

static void warn_if_blocking(const tn_context *at)
{
    const char *blocking = getenv("NCCL_COMM_BLOCKING");
    if (blocking && strcmp(blocking, "1") == 0) {
        gpu_host->log(((const gpu_instance *)at->instance)->backend, TN_LOG_WARN,
                      "with NCCL_COMM_BLOCKING=1, %s may wait for a rank beyond the timeout",
                      gpu_this_collectives.library);
    }
}

static tn_status join(const tn_context *at, tn_membership *member, void **joined)
{
    gpu_group *group = calloc(1, sizeof *group);
    if (!group) {
        return gpu_host->fail(TN_ERR_OUT_OF_MEMORY, "no host memory for a communicator");
    }
    group->device = at->device;
    group->id = *member->id;
    group->rank = member->rank;
    group->rank_count = member->rank_count;
    group->timeout = member->timeout_seconds;
    tn_status status = gpu_nccl_open(at, &group->nccl);
    GPU_THEN(status, refuse_if_abandoned());
    GPU_THEN(status, gpu_start_stream(at));
    GPU_THEN(status, gpu_group_watch(group));
    if (status != TN_OK) {
        free(group);
        return status;
    }
    warn_if_blocking(at);
    int token = 0;
    status = gpu_enter(at, &token);
    if (status == TN_OK) {
        status = allocate(at, group);
        GPU_THEN(status, gpu_group_join(group));
        gpu_driver_leave(token);
    }
    if (status != TN_OK) {
        end(at, group, true);
        return status;
    }
    *joined = group;
    return TN_OK;
}

/* -1 for a dtype that the library lacks. */
static int dtype_of(tn_dtype dtype)
{
    static const struct {
        tn_dtype ours;
        int theirs;
    } pairs[] = {{TN_U8, GPU_NCCL_U8},   {TN_F32, GPU_NCCL_F32}, {TN_BF16, GPU_NCCL_BF16},
                 {TN_F16, GPU_NCCL_F16}, {TN_F64, GPU_NCCL_F64}, {TN_I8, GPU_NCCL_I8},
                 {TN_I32, GPU_NCCL_I32}, {TN_U32, GPU_NCCL_U32}, {TN_I64, GPU_NCCL_I64},
                 {TN_U64, GPU_NCCL_U64}};
    for (size_t i = 0; i < sizeof pairs / sizeof pairs[0]; i++) {
        if (pairs[i].ours == dtype) {
            return pairs[i].theirs;
        }
    }
    return -1;
}

static int issue(const gpu_group *group, const tn_collective *call, void *stream)
{
    const gpu_nccl *nccl = &group->nccl;
    const char *input = call->input ? (char *)call->input + call->input_offset : NULL;
    char *output = call->output ? (char *)call->output + call->output_offset : NULL;
    const size_t count = (size_t)call->count;
    const int dtype = dtype_of(call->dtype);
    const int op = call->reduction == TN_REDUCE_PROD  ? GPU_NCCL_PRODUCT
                   : call->reduction == TN_REDUCE_MIN ? GPU_NCCL_MIN
                   : call->reduction == TN_REDUCE_MAX ? GPU_NCCL_MAX
                                                      : GPU_NCCL_SUM;
    switch (call->kind) {
    case TN_COLLECTIVE_ALL_REDUCE:
        return nccl->ncclAllReduce(input, output, count, dtype, op, group->comm, stream);
    case TN_COLLECTIVE_ALL_GATHER:
        return nccl->ncclAllGather(input, output, count, dtype, group->comm, stream);
    case TN_COLLECTIVE_REDUCE_SCATTER:
        return nccl->ncclReduceScatter(input, output, count, dtype, op, group->comm, stream);
    case TN_COLLECTIVE_BROADCAST:
        return nccl->ncclBroadcast(call->peer == group->rank ? input : output, output, count, dtype,
                                   call->peer, group->comm, stream);
    case TN_COLLECTIVE_SEND:
        return nccl->ncclSend(input, count, dtype, call->peer, group->comm, stream);
    case TN_COLLECTIVE_RECEIVE:
        return nccl->ncclRecv(output, count, dtype, call->peer, group->comm, stream);
    default:
        return GPU_NCCL_INVALID_ARGUMENT;
    }
}

static tn_status queue_mark(const tn_context *at, const gpu_group *group, uint64_t mark)
{
    const char *number = group->buffer + mark % GPU_MARKS * sizeof(uint32_t);
    return gpu_check(
        gpu_driver_download(group->pinned, number, sizeof(uint32_t), native_stream(at)),
        "queue a collective");
}

static tn_status queue(const tn_context *at, gpu_group *group, const tn_collective *call)
{
    uint64_t mark = 0;
    tn_status status =
        gpu_group_backlog(group) + 2 < GPU_MARKS ? TN_OK : wait_for_stream(at, group);
    GPU_THEN(status, gpu_group_begin_call(group, &mark));
    GPU_THEN(status, queue_mark(at, group, mark));
    GPU_THEN(status, gpu_group_issue(group, issue, call, native_stream(at)));
    GPU_THEN(status, queue_mark(at, group, mark + 1));
    return status;
}

/* The earlier calls finish first, so that a failure of this one casts no doubt on their results. */
static tn_status exchange_message(const tn_context *at, gpu_group *group, const tn_collective *call)
{
    const size_t bytes = (size_t)call->count;
    const size_t sent = call->kind == TN_COLLECTIVE_RECEIVE ? 0 : bytes;
    const size_t received =
        call->kind == TN_COLLECTIVE_ALL_GATHER ? bytes * (size_t)group->rank_count : bytes - sent;
    const tn_collective staged = {.size = sizeof staged,
                                  .kind = call->kind,
                                  .dtype = TN_U8,
                                  .peer = call->peer,
                                  .count = call->count,
                                  .input = group->buffer + SENT,
                                  .output = group->buffer + RECEIVED,
                                  .is_message = true};
    void *stream = native_stream(at);
    tn_status status = gpu_group_backlog(group) == 0 ? TN_OK : wait_for_stream(at, group);
    if (status == TN_OK && sent > 0) {
        memcpy(group->pinned + SENT, (char *)call->input + call->input_offset, sent);
        status = gpu_check(gpu_driver_upload(staged.input, group->pinned + SENT, sent, stream),
                           "copy a message to the device");
    }
    GPU_THEN(status, queue(at, group, &staged));
    if (status == TN_OK && received > 0) {
        status = gpu_check(
            gpu_driver_download(group->pinned + RECEIVED, staged.output, received, stream),
            "copy a message from the device");
    }
    GPU_THEN(status, wait_for_stream(at, group));
    if (status == TN_OK && received > 0) {
        memcpy((char *)call->output + call->output_offset, group->pinned + RECEIVED, received);
    }
    return status;
}

static tn_status run(const tn_context *at, void *group, const tn_collective *call)
{
    /* A graph's replays would run out of the watcher's sight. Nothing has been sent yet, so the
     * call runs once, when the program goes on without a graph. */
    tn_status status = gpu_refuse_in_capture(at, "a collective must be watched for its timeout");
    GPU_THEN(status, refuse_if_abandoned());
    if (status != TN_OK) {
        return status;
    }
    if (dtype_of(call->dtype) < 0) {
        return gpu_host->fail(TN_ERR_UNSUPPORTED_DTYPE, "%s cannot reduce this dtype",
                              gpu_this_collectives.library);
    }
    int token = 0;
    status = gpu_enter(at, &token);
    if (status == TN_OK) {
        status = (call->is_message ? exchange_message : queue)(at, group, call);
        gpu_driver_leave(token);
    }
    if (status != TN_OK) {
        gpu_group_abort(group);
    }
    return status;
}

tn_collective_engine gpu_collective_engine = {
    .size = sizeof gpu_collective_engine,
    .start = start,
    .make_id = make_id,
    .join = join,
    .leave = leave,
    .run = run,
};
