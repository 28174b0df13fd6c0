#include "collective/watcher.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "collective/collective.h"
#include "collective/frees.h"
#include "host/process.h"

/* How many seconds leaving waits for peers that have not left. Even an abort may wait for them. */
static const double patience = 1;

enum { ROSTERS = 64 };
static gpu_roster rosters[ROSTERS];
static _Atomic pid_t watching_in; /* the process that has the watchers, or 0 */
static atomic_bool stopped;

static void make_rosters(void)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    for (int i = 0; i < ROSTERS; i++) {
        pthread_mutex_init(&rosters[i].lock, NULL);
        pthread_cond_init(&rosters[i].changed, &monotonic);
    }
    pthread_condattr_destroy(&monotonic);
    watching_in = getpid();
}

gpu_roster *gpu_lock_roster(const gpu_device *device)
{
    gpu_roster *roster = &rosters[device->peer.index % ROSTERS];
    pthread_mutex_lock(&roster->lock);
    return roster;
}

double gpu_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void gpu_rest(gpu_roster *roster, double seconds)
{
    const double end = gpu_now() + seconds;
    const struct timespec until = {(time_t)end, (long)((end - floor(end)) * 1e9)};
    pthread_cond_timedwait(&roster->changed, &roster->lock, &until);
}

void gpu_group_set_busy(gpu_group *group, bool busy)
{
    gpu_count_busy_groups((int)busy - (int)group->busy);
    group->busy = busy;
}

void gpu_group_fail(gpu_group *group, tn_status status, const gpu_reason *why)
{
    if (group->failure != TN_OK) {
        return;
    }
    group->failure = status;
    group->why = *why;
    gpu_device *device = group->device;
    if (group->reached < group->last_result && device->spoiled == TN_OK) {
        device->why_spoiled = *why;
        device->spoiled = status;
        /* The device's other groups must not pass on what comes of it. */
        for (gpu_group *other = group->roster->groups; other; other = other->next) {
            if (other->device == device && other->failure == TN_OK && !other->leaving) {
                other->failure = status;
                other->why = *why;
            }
        }
    }
    pthread_cond_broadcast(&group->roster->changed);
}

void gpu_group_fail_late(gpu_group *group)
{
    gpu_reason why;
    snprintf(why.text, sizeof why.text,
             "rank %d of %d reached its timeout of %g s in a call of %s, since another rank is "
             "late, is gone or makes another call; `collective_timeout` sets the time",
             group->rank, group->rank_count, group->timeout, gpu_this_collectives.library);
    gpu_group_fail(group, TN_ERR_PEER, &why);
}

void gpu_group_fail_with(gpu_group *group, int result)
{
    gpu_reason why;
    gpu_group_fail(group, gpu_nccl_explain(&group->nccl, result, "finish a collective", &why),
                   &why);
}

int gpu_group_state(const gpu_group *group)
{
    int state = GPU_NCCL_SUCCESS;
    const int result = group->nccl.ncclCommGetAsyncError(group->comm, &state);
    return result == GPU_NCCL_SUCCESS ? state : result;
}

/* A mark counts only if the library has no error after it was read, since the library may end its
 * kernels by itself. A call's time runs from when the stream reaches it. */
void gpu_group_examine(gpu_group *group)
{
    if (!group->busy || group->failure != TN_OK) {
        return;
    }
    const uint64_t advance = (*group->mark - group->reached) % GPU_MARKS;
    const int state = gpu_group_state(group);
    if (state != GPU_NCCL_SUCCESS && state != GPU_NCCL_IN_PROGRESS) {
        gpu_group_fail_with(group, state);
    } else if (advance > 0) {
        group->reached += advance;
        group->reached_at = gpu_now();
        gpu_group_set_busy(group, group->reached < group->queued);
    } else if (group->reached % 2 == 1 && gpu_now() - group->reached_at >= group->timeout) {
        gpu_group_fail_late(group);
    }
}

/* Flushes what the library still has to send, which may need the peers to do the same. */
static bool finalize(gpu_group *group)
{
    int state = group->nccl.ncclCommFinalize(group->comm);
    while (state == GPU_NCCL_IN_PROGRESS && gpu_now() < group->deadline) {
        gpu_rest(group->roster, GPU_WATCH_PERIOD / 5);
        state = gpu_is_abandoned() ? GPU_NCCL_SYSTEM_ERROR : gpu_group_state(group);
    }
    return state == GPU_NCCL_SUCCESS;
}

/* It also ends the communicator, since that may change the calling thread's device. */
static void *watch(void *argument)
{
    gpu_group *group = argument;
    gpu_roster *roster = group->roster;
    int token = 0;
    const bool entered = !gpu_is_abandoned() && gpu_driver_enter(group->gpu, &token) == 0;
    pthread_mutex_lock(&roster->lock);
    while (group->failure == TN_OK && !group->leaving && !stopped && !gpu_is_abandoned()) {
        gpu_group_examine(group);
        if (group->busy) {
            gpu_rest(roster, GPU_WATCH_PERIOD);
        } else {
            pthread_cond_wait(&roster->changed, &roster->lock);
        }
    }
    const bool must_end = group->comm && (group->failure != TN_OK || group->leaving);
    const bool is_quiet =
        must_end && group->failure == TN_OK && !gpu_is_abandoned() && finalize(group);
    pthread_mutex_unlock(&roster->lock);
    if (must_end && !gpu_is_abandoned()) {
        (is_quiet ? group->nccl.ncclCommDestroy : group->nccl.ncclCommAbort)(group->comm);
    }
    if (entered && !gpu_is_abandoned()) {
        gpu_driver_leave(token);
    }
    pthread_mutex_lock(&roster->lock);
    gpu_group_set_busy(group, false);
    group->ended = true;
    pthread_cond_broadcast(&roster->changed);
    pthread_mutex_unlock(&roster->lock);
    return NULL;
}

/* Cuts short the finalizing of the device's groups, or with NULL of all. False if all have ended.
 */
static bool hurry(gpu_roster *roster, const gpu_device *device)
{
    bool any = false;
    for (gpu_group *group = roster->groups; group; group = group->next) {
        if (!group->ended && (!device || group->device == device)) {
            group->deadline = fmin(group->deadline, gpu_now() + patience);
            any = true;
        }
    }
    return any;
}

/* A thread still runs the libraries' destructors for its own data after it has said that it ended.
 */
static void join_if_ended(gpu_group *group)
{
    if (group->ended && !group->joined) {
        pthread_join(group->watcher, NULL);
        group->joined = true;
    }
}

/* No watcher may be in the library while that shuts down. */
static void stop_watchers(void)
{
    if (watching_in != getpid() || atomic_exchange(&stopped, true)) {
        return;
    }
    const double end = gpu_now() + 3 * patience;
    for (gpu_roster *roster = rosters; roster < rosters + ROSTERS; roster++) {
        pthread_mutex_lock(&roster->lock);
        pthread_cond_broadcast(&roster->changed);
        while (hurry(roster, NULL) && gpu_now() < end) {
            gpu_rest(roster, GPU_WATCH_PERIOD);
        }
        for (gpu_group *group = roster->groups; group; group = group->next) {
            join_if_ended(group);
        }
        pthread_mutex_unlock(&roster->lock);
    }
}

static void watch_exit(void)
{
    gpu_watch_exit();
    (void)atexit(stop_watchers);
}

void gpu_stop_watchers_at_exit(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_exit);
}

bool gpu_groups_are_abandoned(void)
{
    if (gpu_is_abandoned()) {
        stop_watchers();
        return true;
    }
    return stopped;
}

tn_status gpu_group_watch(gpu_group *group)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_rosters);
    gpu_roster *roster = group->roster = gpu_lock_roster(group->device);
    group->gpu = group->device->peer;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&group->watcher, NULL, watch, group);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error == 0) {
        group->next = roster->groups;
        roster->groups = group;
        group->device->has_had_groups = true;
    }
    pthread_mutex_unlock(&roster->lock);
    return error == 0 ? TN_OK
                      : gpu_host->fail(TN_ERR_OUT_OF_MEMORY,
                                       "no thread could be started to watch a communicator");
}

/* Whether another rank of the group is in this process and has not left. This thread may be the
 * one that is to release it. */
static bool has_sibling(const gpu_group *group)
{
    bool found = false;
    for (gpu_roster *roster = rosters; roster < rosters + ROSTERS && !found; roster++) {
        pthread_mutex_lock(&roster->lock);
        for (const gpu_group *other = roster->groups; other && !found; other = other->next) {
            found = !other->leaving && other->failure == TN_OK &&
                    memcmp(&other->id, &group->id, sizeof group->id) == 0;
        }
        pthread_mutex_unlock(&roster->lock);
    }
    return found;
}

void gpu_group_end(gpu_group *group)
{
    gpu_roster *roster = gpu_lock_roster(group->device);
    gpu_group_examine(group);
    group->leaving = true;
    group->deadline = gpu_now() + group->timeout;
    pthread_cond_broadcast(&roster->changed);
    pthread_mutex_unlock(&roster->lock);
    const double end = has_sibling(group) ? 0 : gpu_now() + patience;
    pthread_mutex_lock(&roster->lock);
    while (!group->ended && gpu_now() < end) {
        gpu_rest(roster, GPU_WATCH_PERIOD);
    }
    pthread_mutex_unlock(&roster->lock);
}

static void free_ended(gpu_roster *roster)
{
    for (gpu_group **link = &roster->groups; *link;) {
        gpu_group *group = *link;
        if (group->left && group->ended) {
            *link = group->next;
            join_if_ended(group);
            free(group);
        } else {
            link = &group->next;
        }
    }
}

void gpu_group_release(gpu_group *group)
{
    gpu_roster *roster = gpu_lock_roster(group->device);
    group->left = true;
    free_ended(roster);
    pthread_mutex_unlock(&roster->lock);
}

void gpu_close_collectives(gpu_device *device)
{
    if (!device->has_had_groups || gpu_groups_are_abandoned()) {
        return;
    }
    gpu_roster *roster = gpu_lock_roster(device);
    const double end = gpu_now() + 5 * patience;
    while (hurry(roster, device) && gpu_now() < end) {
        gpu_rest(roster, GPU_WATCH_PERIOD);
    }
    free_ended(roster);
    /* What is stuck in the library outlives the device, whose address may be used again. */
    for (gpu_group *group = roster->groups; group; group = group->next) {
        group->device = group->device == device ? NULL : group->device;
    }
    pthread_mutex_unlock(&roster->lock);
}
