#include "collective/group.h"

#include <sched.h>
#include <stdio.h>

#include "collective/collective.h"
#include "collective/frees.h"
#include "collective/watcher.h"
#include "host/process.h"

static tn_status report_spoiled(const gpu_device *device)
{
    if (device->spoiled == TN_OK) {
        return TN_OK;
    }
    return gpu_host->fail(device->spoiled,
                          "%s. A queued collective was aborted, so any result on this GPU may be "
                          "wrong, and none can be read; a new runtime can use the GPU again",
                          device->why_spoiled.text);
}

/* Unlocks, and gives the failure of the device or the group. */
static tn_status unlock_and_report(gpu_group *group)
{
    tn_status status = report_spoiled(group->device);
    if (status == TN_OK && group->failure != TN_OK) {
        status = gpu_host->fail(group->failure, "%s", group->why.text);
    }
    pthread_mutex_unlock(&group->roster->lock);
    return status;
}

/* Asks until the library has finished a call that it left in progress, or the time is up. That is
 * a matter of microseconds, unless it has to connect to a peer. */
static int await(gpu_group *group, int state)
{
    const double start = gpu_now();
    for (double waited = 0; state == GPU_NCCL_IN_PROGRESS && waited < group->timeout;) {
        if (waited < GPU_WATCH_PERIOD / 5) {
            pthread_mutex_unlock(&group->roster->lock);
            sched_yield();
            pthread_mutex_lock(&group->roster->lock);
        } else {
            gpu_rest(group->roster, GPU_WATCH_PERIOD / 5);
        }
        if (group->failure != TN_OK) {
            break;
        }
        waited = gpu_now() - start;
        state = gpu_group_state(group);
    }
    return state;
}

tn_status gpu_group_join(gpu_group *group)
{
    gpu_nccl_config config = {sizeof config, GPU_NCCL_MAGIC, GPU_NCCL_OLDEST, .blocking = 0};
    gpu_nccl_comm comm = NULL;
    if (group->device->spoiled != TN_OK) {
        return report_spoiled(group->device);
    }
    int state = group->nccl.ncclCommInitRankConfig(&comm, group->rank_count, group->id, group->rank,
                                                   &config);
    gpu_stop_watchers_at_exit();
    gpu_lock_roster(group->device);
    if (group->failure != TN_OK && comm) {
        /* Another group has spoiled the device meanwhile, and the watcher may have ended. */
        const tn_status status = unlock_and_report(group);
        group->nccl.ncclCommAbort(comm);
        return status;
    }
    group->comm = comm;
    state = await(group, state);
    gpu_reason why;
    if (state == GPU_NCCL_IN_PROGRESS) {
        snprintf(why.text, sizeof why.text,
                 "rank %d reached its timeout of %g s before all %d ranks had joined through %s; "
                 "each needs the same id and number of ranks, and a rank of its own",
                 group->rank, group->timeout, group->rank_count, gpu_this_collectives.library);
        gpu_group_fail(group, TN_ERR_PEER, &why);
    } else if (state != GPU_NCCL_SUCCESS) {
        const char *action = state == GPU_NCCL_INVALID_USAGE
                                 ? "join the ranks, as when two are on one GPU (give each a GPU "
                                   "of its own, or set `collectives = mpi`)"
                                 : "join the ranks";
        gpu_group_fail(group, gpu_nccl_explain(&group->nccl, state, action, &why), &why);
    }
    return unlock_and_report(group);
}

uint64_t gpu_group_backlog(gpu_group *group)
{
    gpu_lock_roster(group->device);
    const uint64_t backlog = group->queued - group->reached;
    pthread_mutex_unlock(&group->roster->lock);
    return backlog;
}

tn_status gpu_group_begin_call(gpu_group *group, uint64_t *mark)
{
    gpu_lock_roster(group->device);
    *mark = group->queued + 1;
    if (group->failure == TN_OK) {
        group->queued += 2;
        if (!group->busy) {
            pthread_cond_broadcast(&group->roster->changed);
        }
        gpu_group_set_busy(group, true);
    }
    return unlock_and_report(group);
}

tn_status gpu_group_issue(gpu_group *group, gpu_issue issue, const tn_collective *call,
                          void *stream)
{
    gpu_lock_roster(group->device);
    if (group->failure == TN_OK) {
        const int state = await(group, issue(group, call, stream));
        if (state == GPU_NCCL_IN_PROGRESS) {
            gpu_group_fail_late(group);
        } else if (state != GPU_NCCL_SUCCESS) {
            gpu_group_fail_with(group, state);
        } else if (!call->is_message) {
            group->last_result = group->queued;
        }
    }
    return unlock_and_report(group);
}

tn_status gpu_group_check(gpu_group *group)
{
    gpu_lock_roster(group->device);
    gpu_group_examine(group);
    return unlock_and_report(group);
}

void gpu_group_abort(gpu_group *group)
{
    gpu_lock_roster(group->device);
    gpu_group_examine(group);
    gpu_group_fail(group, TN_ERR_PEER,
                   &(gpu_reason){"a communicator failed while it had calls queued"});
    pthread_mutex_unlock(&group->roster->lock);
}

/* Looks at the device's groups. True if no result of theirs is still to come. */
static bool examine_device(const gpu_device *device)
{
    bool finished = true;
    gpu_roster *roster = gpu_lock_roster(device);
    for (gpu_group *group = roster->groups; group; group = group->next) {
        if (group->device == device) {
            gpu_group_examine(group);
            finished = finished && group->reached >= group->last_result;
        }
    }
    pthread_mutex_unlock(&roster->lock);
    return finished;
}

static bool is_settled(const gpu_device *device)
{
    return !device->has_had_groups ||
           ((gpu_groups_are_abandoned() || examine_device(device)) && device->spoiled == TN_OK);
}

tn_status gpu_after_wait(gpu_device *device, tn_status status)
{
    if (!is_settled(device) && device->spoiled != TN_OK && status != TN_ERR_DEVICE_LOST) {
        return report_spoiled(device);
    }
    if (!gpu_is_abandoned()) {
        gpu_free_postponed(device, false);
    }
    return status;
}

tn_status gpu_settle_collectives(const tn_context *at)
{
    return is_settled(at->device) ? TN_OK : gpu_sync(at);
}
