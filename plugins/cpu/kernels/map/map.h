/* Elementwise kernels. An op supplies loops over dense runs. One driver does the rest: strides,
 * broadcasts, immediates, widening, threads and streaming. */
#ifndef CPU_MAP_H
#define CPU_MAP_H

#include "kernels/kernels.h"
#include "kernels/types.h"

/* `in` has a run of `count` elements for each input. */
typedef void (*cpu_loop)(void *restrict out, const void *const *in, int64_t count,
                         const tn_call *call);

/* The fewest elements that are worth a thread. */
enum { GRAIN_LIGHT = 16384, GRAIN_HEAVY = 4096 };

/* An op's loops. A dtype without one is computed as f32, i64 or u64. */
typedef struct cpu_loops {
    int64_t grain;
    cpu_loop by_dtype[TN_BOOL + 1];
} cpu_loops;

static inline tn_dtype cpu_map_dtype(tn_dtype without_loop)
{
    return cpu_dtype_in(without_loop, TN_DTYPES_FLOAT)    ? TN_F32
           : cpu_dtype_in(without_loop, TN_DTYPES_SIGNED) ? TN_I64
                                                          : TN_U64;
}

/* The loop of `where`, which takes its operands as they are. */
#define cpu_where_loop CPU_PER_ISA(cpu_where_loop)
cpu_loop cpu_where_loop(tn_dtype dtype);

/* The kernel of an op with one or two inputs, whose `data` is its cpu_loops. */
#define cpu_map CPU_PER_ISA(cpu_map)
tn_status cpu_map(const tn_call *call);

/* Runs a light loop that takes each operand in its own dtype. */
#define cpu_map_as_is CPU_PER_ISA(cpu_map_as_is)
tn_status cpu_map_as_is(const tn_call *call, cpu_loop loop);

/* A row of a kernel table. What follows `cost` (LIGHT or HEAVY) fills `by_dtype`. */
#define MAP_KERNEL(id, set, cost, ...) MAP_KERNEL_WITH(cpu_map, id, set, cost, __VA_ARGS__)
#define MAP_KERNEL_WITH(kernel, id, set, cost, ...)                                                \
    {                                                                                              \
        .op = TN_OP_##id, .dtypes = TN_DTYPES_##set, .function = (kernel),                         \
        .flags = TN_KERNEL_STRIDED | TN_KERNEL_IMMEDIATE, .abi_minor = 1,                          \
        .data = &(const cpu_loops){GRAIN_##cost, {__VA_ARGS__}},                                   \
    }

#define MAP_LOOP(name)                                                                             \
    static void name(void *restrict out, const void *const *in, int64_t count,                     \
                     const tn_call *call CPU_UNUSED)

/* Computes element `i` of `out` from up to three arrays. */
typedef void (*cpu_element)(void *out, const void *x, const void *y, const void *z, int64_t i);

#define MAP_ELEMENT(name)                                                                          \
    CPU_INLINE void name(void *out, const void *x, const void *y CPU_UNUSED,                       \
                         const void *z CPU_UNUSED, int64_t i)

/* The loop of every op that is written for one element. The compiler makes vectors of it. */
CPU_INLINE void each_element(cpu_element element, void *out, const void *x, const void *y,
                             const void *z, int64_t count)
{
    if (count == 1) { /* a scalar skips the tests that lead to the vectors */
        element(out, x, y, z, 0);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        element(out, x, y, z, i);
    }
}

/* These define the loop NAME_TYPE from an expression in the elements `a` and `b`, of type T. */
#define UNARY(type, name, expression) LOOP_OF(type, type, name, 0, expression)
#define BINARY(type, name, expression) LOOP_OF(type, type, name, 1, expression)
#define UNARY_TEST(type, name, expression) LOOP_OF(type, u8, name, 0, expression)
#define BINARY_TEST(type, name, expression) LOOP_OF(type, u8, name, 1, expression)
#define LOOP_OF(type, result, name, last, expression)                                              \
    MAP_ELEMENT(name##_##type##_element)                                                           \
    {                                                                                              \
        typedef type T;                                                                            \
        const T a = ((const T *)x)[i];                                                             \
        const T b CPU_UNUSED = ((const T *)y)[i];                                                  \
        ((result *)out)[i] = (result)(expression);                                                 \
    }                                                                                              \
    MAP_LOOP(name##_##type)                                                                        \
    {                                                                                              \
        each_element(name##_##type##_element, out, in[0], in[last], NULL, count);                  \
    }

/* The same for an expression in the element `a` and in `p` and `q`, which come from the call's
 * `attrs` and are the same for every element. */
#define WITH_PARAMETERS(type, name, first, second, expression)                                     \
    MAP_ELEMENT(name##_##type##_element)                                                           \
    {                                                                                              \
        const type a = ((const type *)x)[i];                                                       \
        const type p = *(const type *)y, q CPU_UNUSED = *(const type *)z;                          \
        ((type *)out)[i] = (type)(expression);                                                     \
    }                                                                                              \
    MAP_LOOP(name##_##type)                                                                        \
    {                                                                                              \
        typedef type T;                                                                            \
        const tn_attrs *attrs = call->attrs;                                                       \
        const T p = (T)(first), q = (T)(second);                                                   \
        each_element(name##_##type##_element, out, in[0], &p, &q, count);                          \
    }

#endif
