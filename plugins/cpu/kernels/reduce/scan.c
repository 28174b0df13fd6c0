/* cumsum and cumprod. Floats run in f64 and ints in 64 bits, a tile at a time. */
#include <stdalign.h>

#include "kernels/types.h"
#include "lanes.h"

enum { TILE = 2048, MOST_LANES = 512, GRAIN = 4096 };

/* Scans a tile in place. `carry` holds each lane's running value. */
typedef void (*scan_loop)(void *restrict tile, void *restrict carry, int64_t lanes, int64_t steps);

typedef struct scanner {
    tn_dtype dtype;
    uint64_t identity;
    scan_loop along, across; /* with a row for each lane, and with a row for each step */
} scanner;

#define NAME sum
#define T u64
#define COMBINE(a, b) ((a) + (b))
#include "scan_template.h"

#define NAME product
#define T u64
#define COMBINE(a, b) ((a) * (b))
#include "scan_template.h"

#define NAME real_sum
#define T f64
#define COMBINE(a, b) ((a) + (b))
#include "scan_template.h"

#define NAME real_product
#define T f64
#define COMBINE(a, b) ((a) * (b))
#include "scan_template.h"

typedef struct scan_job {
    const tn_call *call;
    cpu_lanes x;
    int64_t width;
} scan_job;

static void write_region(const scan_job *job, const cpu_region *region, const u64 *tile,
                         tn_dtype dtype)
{
    const tn_operand *out = job->call->outputs[0];
    const int64_t size = out->bits / 8;
    char *to = (char *)tn_operand_data(out) + cpu_region_offset(&job->x, region) * size;
    const bool dense = !job->x.inner || region->lanes == job->x.count;
    for (int64_t row = 0; row < (dense ? 1 : region->steps); row++) {
        cpu_cast(to + row * job->x.count * size, out->dtype, tile + row * region->lanes, dtype,
                 dense ? region->lanes * region->steps : region->lanes, true);
    }
}

static void scan_strips(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const scan_job *job = context;
    const scanner *op = job->call->data;
    const cpu_lanes *x = &job->x;
    alignas(64) u64 tile[TILE];
    alignas(64) u64 carry[MOST_LANES];
    for (int64_t strip = begin; strip < end; strip++) {
        cpu_region region = cpu_strip(x, job->width, strip);
        for (int64_t lane = 0; lane < region.lanes; lane++) {
            carry[lane] = op->identity;
        }
        for (; region.step < x->length; region.step += region.steps) {
            region.steps = cpu_min(TILE / job->width, x->length - region.step);
            cpu_region_to_tile(tile, op->dtype, x, &region, !x->inner);
            (x->inner ? op->across : op->along)(tile, carry, region.lanes, region.steps);
            write_region(job, &region, tile, op->dtype);
        }
    }
}

static tn_status scan(const tn_call *call)
{
    scan_job job = {.call = call, .x = cpu_lanes_of(call->inputs[0])};
    /* Lanes that are rows share a tile only if it holds them whole. */
    job.width = job.x.inner ? MOST_LANES : cpu_max(TILE / job.x.length, 1);
    job.width = cpu_min(job.width, cpu_min(job.x.count, MOST_LANES));
    cpu_share_out(call, cpu_strip_count(&job.x, job.width), job.width * job.x.length, GRAIN,
                  scan_strips, &job);
    return TN_OK;
}

#define SCAN_KERNEL(id, set, name, dtype, identity)                                                \
    {                                                                                              \
        .op = TN_OP_##id, .dtypes = TN_DTYPES_##set, .flags = TN_KERNEL_STRIDED, .function = scan, \
        .data = &(const scanner){dtype, identity, name##_along, name##_across},                    \
    }

static const cpu_kernel kernels[] = {
    SCAN_KERNEL(CUMSUM, BITWISE, sum, TN_I64, 0),
    SCAN_KERNEL(CUMPROD, BITWISE, product, TN_I64, 1),
    SCAN_KERNEL(CUMSUM, FLOAT, real_sum, TN_F64, F64_MINUS_ZERO),
    SCAN_KERNEL(CUMPROD, FLOAT, real_product, TN_F64, F64_ONE),
};
CPU_KERNEL_GROUP(scan, kernels)
