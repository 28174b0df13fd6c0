#include "check/collectives/world.h"

#include "routes.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { MOST_THREADS = 4 };

typedef struct rank_job {
    pthread_t thread;
    rank_view view;
    tn_communicator_options options;
    rank_fn work;
    const void *context;
    tn_status status;
} rank_job;

bool world_is_launched(void)
{
    tn_launch_info launch = {.size = sizeof launch};
    return tn_launch_describe(&launch) != TN_OK || launch.launched;
}

bool world_is_expected(const device_pair *pair)
{
    tn_communicator_id id;
    return world_is_launched() ||
           strcmp(tn_runtime_config_value(pair->runtime, "tenon", "collectives"), "auto") != 0 ||
           tn_communicator_make_id(pair->device, NULL, &id) != TN_ERR_UNSUPPORTED_OP;
}

static void *run_rank(void *argument)
{
    rank_job *self = argument;
    rank_view *view = &self->view;
    tn_communicator_info info = {.size = sizeof info};
    tn_scope *scope = tn_scope_begin();
    view->communicator = tn_communicator_new(view->device, &self->options);
    self->status = tn_communicator_describe(view->communicator, &info);
    view->rank = view->communicator ? info.rank : self->options.rank;
    view->rank_count = info.rank_count;
    self->status = self->status == TN_OK ? self->work(view, self->context) : self->status;
    self->status = self->status == TN_OK ? tn_device_sync(view->device) : self->status;
    if (*view->wrong) {
        self->status = TN_ERR_PLUGIN;
    } else if (self->status != TN_OK) {
        snprintf(view->wrong, sizeof view->wrong, "%s", tn_last_error());
    }
    tn_scope_end(scope);
    tn_communicator_release(view->communicator);
    return NULL;
}

/* A rank that only missed another has less to tell than the one that failed. */
static tn_status verdict(const rank_job *jobs, int32_t count)
{
    const rank_job *worst = jobs;
    for (const rank_job *job = jobs; job < jobs + count; job++) {
        bool tells_more =
            worst->status == TN_OK || (worst->status == TN_ERR_PEER && job->status != TN_ERR_PEER);
        worst = job->status != TN_OK && tells_more ? job : worst;
    }
    return worst->status == TN_OK || worst->status == TN_DECLINED
               ? worst->status == TN_OK ? TN_OK : tn_set_error(TN_DECLINED, "%s", worst->view.wrong)
               : tn_set_error(worst->status, "on rank %d, %s: %s", worst->view.rank,
                              tn_device_name(worst->view.device), worst->view.wrong);
}

static tn_status make_id(const device_pair *pair, tn_communicator_id *id)
{
    tn_status status = tn_communicator_make_id(pair->device, NULL, id);
    bool is_absent = status == TN_ERR_NO_DEVICE || status == TN_ERR_UNSUPPORTED_OP;
    return is_absent ? tn_set_error(TN_DECLINED, "%s", tn_last_error()) : status;
}

/* A device's own engine may refuse two ranks on one device. One that works on the host cannot tell.
 */
static tn_status place_ranks(const device_pair *pair, rank_job *jobs, int32_t *count)
{
    tn_communicator_id id;
    tn_status status = make_id(pair, &id);
    tn_communicator_options options = jobs->options;
    options.id = &id;
    options.rank_count = 1;
    tn_communicator *alone = status == TN_OK ? tn_communicator_new(pair->device, &options) : NULL;
    tn_communicator_info info = {.size = sizeof info};
    status = status == TN_OK ? tn_communicator_describe(alone, &info) : status;
    tn_communicator_release(alone);
    tn_backend *backend = tn_device_backend(pair->device);
    *count = info.through_host ? MOST_THREADS : 1;
    for (int32_t i = 0; i < tn_backend_device_count(backend) && *count < MOST_THREADS; i++) {
        tn_device *other = status == TN_OK ? tn_backend_device(backend, i) : NULL;
        if (other && other != pair->device) {
            jobs[(*count)++].view.device = other;
        }
    }
    return status;
}

static tn_status run_threads(const device_pair *pair, rank_job *jobs)
{
    tn_communicator_id id;
    int32_t count = 0, started = 0;
    tn_status status = place_ranks(pair, jobs, &count);
    status = status == TN_OK ? make_id(pair, &id) : status;
    while (status == TN_OK && started < count) {
        rank_job *job = &jobs[started];
        job->options.id = &id;
        job->options.rank = started;
        job->options.rank_count = count;
        int error = pthread_create(&job->thread, NULL, run_rank, job);
        started += !error;
        status =
            error ? tn_set_error(TN_ERR_IO, "cannot start a rank: %s", strerror(error)) : TN_OK;
    }
    for (int32_t i = 0; i < started; i++) {
        pthread_join(jobs[i].thread, NULL);
    }
    return status == TN_OK ? verdict(jobs, count) : status;
}

/* The ranks on a machine take the backend's devices in turn, unless the config names one. */
static tn_device *device_of_rank(const device_pair *pair)
{
    tn_launch_info launch = {.size = sizeof launch};
    if (strchr(tn_runtime_config_value(pair->runtime, "tenon", "device"), ':') ||
        tn_launch_describe(&launch) != TN_OK || launch.local_rank == 0) {
        return pair->device;
    }
    tn_backend *backend = tn_device_backend(pair->device);
    return tn_backend_device(backend, launch.local_rank % tn_backend_device_count(backend));
}

tn_status world_run(const device_pair *pair, double timeout_seconds, uint64_t seed, rank_fn work,
                    const void *context)
{
    double allowed = 30;
    flag_seconds(pair->given, "--timeout", &allowed);
    allowed = allowed < 1 ? 1 : allowed < 1e6 ? allowed : 1e6;
    rank_job jobs[MOST_THREADS];
    for (int32_t i = 0; i < MOST_THREADS; i++) {
        jobs[i] = (rank_job){
            .view = {.device = pair->device, .seed = seed},
            .options = {.size = sizeof jobs->options,
                        .timeout_seconds = timeout_seconds > 0 ? timeout_seconds : allowed / 2},
            .work = work,
            .context = context};
    }
    if (!world_is_launched()) {
        return run_threads(pair, jobs);
    }
    jobs->view.device = device_of_rank(pair);
    if (!jobs->view.device) {
        return tn_last_status();
    }
    run_rank(jobs);
    return verdict(jobs, 1);
}
