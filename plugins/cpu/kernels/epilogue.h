/* How a group calls a product's or a convolution's kernel, and goes on with each block of the
 * result while that is still in the cache. */
#ifndef CPU_EPILOGUE_H
#define CPU_EPILOGUE_H

#include "kernels.h"

/* An epilogue of f32 that is so simple that a kernel may do it in registers, in place of telling of
 * its blocks: it adds a residual, keeps the sum between two bounds, and then adds `zero`. That is
 * -0 and changes nothing, except for relu, which gives no -0. */
typedef struct cpu_finish {
    intptr_t residual_distance; /* as below */
    float low, high, zero;
} cpu_finish;

/* A call that a group makes for one of its nodes. Its `size` is 0, as that of no call from the core
 * is. The host's services know only the outer call. */
typedef struct cpu_inner_call {
    tn_call call;
    const tn_call *outer;
    void (*epilogue)(const struct cpu_inner_call *self, const void *block, int64_t rows,
                     int64_t columns, int64_t stride);
    /* The bytes from an element of the output to one that the epilogue reads with it, such as a
     * residual's, or 0. Short rows of those would each wait for memory, so a kernel fetches them.
     */
    intptr_t residual_distance;
    const cpu_finish *finish; /* NULL, or the whole epilogue */
} cpu_inner_call;

/* The kernels that take such a call. */
#define cpu_linear CPU_PER_ISA(cpu_linear)
#define cpu_matmul CPU_PER_ISA(cpu_matmul)
#define cpu_quantized_product CPU_PER_ISA(cpu_quantized_product)
#define cpu_conv2d CPU_PER_ISA(cpu_conv2d)
tn_status cpu_linear(const tn_call *call);
tn_status cpu_matmul(const tn_call *call);
tn_status cpu_quantized_product(const tn_call *call);
tn_status cpu_conv2d(const tn_call *call);

/* The call to name when asking the host for something. */
static inline const tn_call *cpu_outer_call(const tn_call *call)
{
    return call->size ? call : ((const cpu_inner_call *)call)->outer;
}

static inline bool cpu_has_epilogue(const tn_call *call)
{
    return call && !call->size;
}

static inline intptr_t cpu_residual_distance(const tn_call *call)
{
    return cpu_has_epilogue(call) ? ((const cpu_inner_call *)call)->residual_distance : 0;
}

static inline const cpu_finish *cpu_finish_of(const tn_call *call)
{
    return cpu_has_epilogue(call) ? ((const cpu_inner_call *)call)->finish : NULL;
}

/* Says, on any thread, that a block of the output is written. Its rows are `stride` elements apart.
 * A kernel says so once of every element, or again if it writes that element again. `call` may be
 * NULL. */
static inline void cpu_block_done(const tn_call *call, const void *block, int64_t rows,
                                  int64_t columns, int64_t stride)
{
    if (cpu_has_epilogue(call)) {
        const cpu_inner_call *inner = (const cpu_inner_call *)call;
        inner->epilogue(inner, block, rows, columns, stride);
    }
}

#endif
