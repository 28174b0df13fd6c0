/* What every kernel file needs. Each file in this folder is compiled once per instruction set, with
 * CPU_ISA as that set's name, and ends with its table:
 *
 *     static const cpu_kernel kernels[] = {
 *         {.op = TN_OP_TRIL, .dtypes = TN_DTYPES_UNPACKED, .function = triangle},
 *     };
 *     CPU_KERNEL_GROUP(triangle, kernels)
 */
#ifndef CPU_KERNELS_H
#define CPU_KERNELS_H

#include "instance.h"

/* One line for each table. */
/* clang-format off */
#define CPU_KERNEL_GROUPS(X) \
    X(assign) \
    X(cast) \
    X(map_bits) \
    X(map_choose) \
    X(map_float) \
    X(map_integer) \
    X(map_math) \
    X(real_f32) \
    X(real_f64) \
    X(reduce_extreme) \
    X(reduce_wide) \
    X(scan) \
    X(matmul) \
    X(attention) \
    X(rope) \
    X(conv2d) \
    X(pool2d) \
    X(order) \
    X(search) \
    X(gather) \
    X(scatter) \
    X(index_assign) \
    X(nonzero) \
    X(triangle) \
    X(random) \
    X(quantize) \
    X(dequantize) \
    X(quantized_products) \
    X(matmul_int8) \
    X(conv2d_int8) \
    X(conv2d_input_gradient) \
    X(conv2d_weight_gradient) \
    X(pool_gradients) \
    X(attention_gradient) \
    /* end */
/* clang-format on */

/* A name that kernel files share exists once per instruction set. Its header says so:
 *     #define cpu_name CPU_PER_ISA(cpu_name) */
#define CPU_PER_ISA(name) CPU_JOIN(name, CPU_ISA)
#define CPU_JOIN(a, b) CPU_JOIN_(a, b)
#define CPU_JOIN_(a, b) a##_##b

/* For a function whose constant arguments make its instances. */
#define CPU_INLINE static inline __attribute__((always_inline))
/* For a long way round, so that the short way beside it does not pay for its stack frame. */
#define CPU_NOINLINE __attribute__((noinline))
#define CPU_UNUSED __attribute__((unused))
#define CPU_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* `size` may be left out. */
typedef tn_kernel cpu_kernel;

typedef struct cpu_kernel_table {
    const cpu_kernel *kernels;
    size_t count;
} cpu_kernel_table;

#define CPU_DECLARE_GROUP(group) extern const cpu_kernel_table CPU_PER_ISA(cpu_table_##group);
CPU_KERNEL_GROUPS(CPU_DECLARE_GROUP)

#define CPU_KERNEL_GROUP(group, table)                                                             \
    const cpu_kernel_table CPU_PER_ISA(cpu_table_##group) = {table, CPU_COUNT_OF(table)};

tn_status CPU_PER_ISA(cpu_add_kernels)(const tn_context *at, tn_device *device);

/* The first kernel for this op and dtype of data, or NULL. */
#define cpu_find_kernel CPU_PER_ISA(cpu_find_kernel)
const cpu_kernel *cpu_find_kernel(tn_op op, tn_dtype dtype);

static inline int64_t cpu_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t cpu_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t cpu_ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t cpu_common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* A parallel loop over `count` items of `elements` each, where `grain` elements take some 2
 * microseconds. */
static inline void cpu_share_out(const tn_call *call, int64_t count, int64_t elements,
                                 int64_t grain, cpu_task task, void *context)
{
    if (count == 1) {
        task(context, 0, 1, 0);
    } else {
        cpu_parallel_for_brief(cpu_pool_of(call), count * elements <= 8 * grain, count,
                               grain / elements, task, context);
    }
}

/* Up to this many elements, planning a walk and sharing it out would cost more than the work. */
enum { CPU_SMALL_COUNT = 256 };

/* Whether an operand is dense and row-major. It may miss one with an axis of size 1. */
static inline bool cpu_is_dense(const tn_operand *x)
{
    int64_t stride = 1;
    int64_t axis = x->rank;
    do {
        if (x->strides[--axis] != stride) {
            return false;
        }
        stride *= x->dims[axis];
    } while (axis > 0);
    return true;
}

static inline bool cpu_dtype_in(tn_dtype dtype, tn_dtype_set set)
{
    return (TN_DTYPE_BIT(dtype) & set) != 0;
}

/* The bytes of one element; 1 for a packed dtype, as it is once unpacked. */
static inline int64_t cpu_dtype_size(tn_dtype dtype)
{
#define CPU_DTYPE_SIZE(id, name, number, kind, bits, is_signed)                                    \
    [number] = (bits) > 8 ? (bits) / 8 : 1,
    static const uint8_t sizes[TN_DTYPE_COUNT] = {1, TN_DTYPE_TABLE(CPU_DTYPE_SIZE)};
#undef CPU_DTYPE_SIZE
    return sizes[dtype];
}

/* The dtype that arithmetic on `dtype` is done in. */
static inline tn_dtype cpu_compute_dtype(tn_dtype dtype)
{
    return cpu_dtype_in(dtype, TN_DTYPES_HALF) ? TN_F32 : dtype;
}

#endif
