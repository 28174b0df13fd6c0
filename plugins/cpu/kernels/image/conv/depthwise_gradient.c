/* The gradient of a weight with one channel and a few filters to a group. There the filters would
 * not fill a vector, so the lanes hold outputs, and each tap's products are summed lane by lane. */
#include "conv2d.h"
#include "kernels/product/sums.h"
#include "patches.h"

/* The rows of the patches that one task takes, if a window has no more taps. */
#define ROWS ((int64_t)200)

/* Vectors that are summed before their totals go on in f64. */
#define RUN ((int64_t)1024)

/* Each is one group whose channels are all the planes. The second has no window. */
typedef struct depthwise_job {
    sliding images, gradients;
    int64_t filters, taps, planes; /* the last for each task */
    char *gradient, *scratch;
    int64_t worker_bytes;
} depthwise_job;

CPU_INLINE void sum_planes(tn_dtype sum, const depthwise_job *job, int64_t first, int64_t planes,
                           char *scratch)
{
    const int64_t filters = planes * job->filters, taps = job->taps, count = filters * taps;
    const int64_t lanes = sum_lanes(sum);
    const int64_t columns = job->images.batch * window_outputs(&job->images.window);
    vf32 *sums = (vf32 *)scratch, *patches = sums + count, *gradients = patches + planes * taps;
    double *totals = memset(gradients + filters, 0, (size_t)count * sizeof(double));
    for (int64_t start = 0; start < columns; start += RUN * lanes) {
        memset(sums, 0, (size_t)count * VECTOR_BYTES);
        for (int64_t at = start; at < cpu_min(columns, start + RUN * lanes); at += lanes) {
            const int64_t width = cpu_min(lanes, columns - at);
            patches_gather(&job->images, (patch_block){0, first * taps, planes * taps, at, width},
                           (char *)patches, VECTOR_BYTES);
            patches_gather(&job->gradients,
                           (patch_block){0, first * job->filters, filters, at, width},
                           (char *)gradients, VECTOR_BYTES);
            for (int64_t plane = 0, filter = 0; plane < planes; plane++) {
                for (const int64_t end = filter + job->filters; filter < end; filter++) {
                    vf32 *own = sums + filter * taps;
                    for (int64_t tap = 0; tap < taps; tap++) {
                        own[tap] =
                            sums_fma(sum, patches[plane * taps + tap], gradients[filter], own[tap]);
                    }
                }
            }
        }
        for (int64_t i = 0; i < count; i++) {
            totals[i] += sums_total(sum, sums[i]);
        }
    }
    for (int64_t i = 0; sum == TN_F32 && i < count; i++) {
        ((float *)sums)[i] = (float)totals[i];
    }
    const tn_dtype dtype = job->images.dtype;
    span_narrow(job->gradient + first * job->filters * taps * cpu_dtype_size(dtype), dtype,
                sum == TN_F32 ? (void *)sums : totals, count);
}

static void sum_range(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const depthwise_job *job = context;
    char *scratch = job->scratch + worker * job->worker_bytes;
    for (int64_t first = begin * job->planes; first < end * job->planes; first += job->planes) {
        const int64_t planes = cpu_min(job->planes, job->images.channels - first);
        if (job->images.dtype == TN_F64) {
            sum_planes(TN_F64, job, first, planes, scratch);
        } else {
            sum_planes(TN_F32, job, first, planes, scratch);
        }
    }
}

tn_status depthwise_weight_gradient(const sliding *forward, char *gradient)
{
    const window *w = &forward->window;
    const int64_t taps = window_taps(w), threads = cpu_pool_threads(cpu_pool_of(forward->call));
    if (!is_depthwise(forward) || taps > 16 * ROWS) {
        return TN_DECLINED;
    }
    depthwise_job job = {.images = *forward,
                         .filters = forward->filters,
                         .taps = taps,
                         .planes = cpu_max(cpu_min(ROWS / taps, forward->groups / threads), 1),
                         .gradient = gradient};
    job.images.groups = 1;
    job.images.channels = forward->groups;
    sliding results = job.images;
    results.x = forward->out;
    results.channels *= forward->filters;
    results.window = (window){{w->y.out, w->y.out, 1, 1, 0, 1}, {w->x.out, w->x.out, 1, 1, 0, 1}};
    job.gradients = patches_simplified(&results);
    const int64_t count = job.planes * job.filters * taps;
    job.worker_bytes =
        cpu_round_up(count * ((int64_t)3 * VECTOR_BYTES + (int64_t)sizeof(double)), 64);
    return parallel_for_with_scratch(forward->call, cpu_ceil_div(forward->groups, job.planes), 1,
                                     sum_range, &job, job.worker_bytes, &job.scratch);
}
