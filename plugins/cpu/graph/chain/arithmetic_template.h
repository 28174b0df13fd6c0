/* The loop of arithmetic.h for one floating type. See real.h. */
#ifndef CPU_CHAIN_ARITHMETIC_TEMPLATE_H
#define CPU_CHAIN_ARITHMETIC_TEMPLATE_H

#include "arithmetic.h"
#include "kernels/real/real.h"
#include "kernels/simd/half.h"

enum { STRIP_VECTORS = 8 };

/* `vectors` is a constant, so that they live in registers. A lone vector may be a part of one. */
typedef struct strip {
    vreal values[STRIP_VECTORS];
    int64_t vectors, lanes;
    int64_t start;
} strip;

CPU_INLINE vreal square_root(vreal a)
{
#if defined(VECTOR_X86) && REAL_BITS == 32
    return VECTOR_X86(sqrt_ps)(a);
#elif defined(VECTOR_X86)
    return VECTOR_X86(sqrt_pd)(a);
#else
    for (int64_t i = 0; i < REAL_LANES; i++) {
        a[i] = (real)sqrt(a[i]);
    }
    return a;
#endif
}

CPU_INLINE vf32 round_to_f16(vf32 a)
{
    uint16_t codes[VF32_LANES];
    vf32_store_f16(codes, a);
    return vf32_load_f16(codes);
}

CPU_INLINE vf32 round_to_bf16(vf32 a)
{
    return vf32_select(vf32_is_nan(a), a, (vf32)((vu32)vf32_round_bf16(a) << 16));
}

#define CHOOSE(condition, yes, no) ((vreal)vi32_select((vi32)(condition), (vi32)(yes), (vi32)(no)))

/* NOLINTBEGIN(misc-redundant-expression): a != a finds NaN */
CPU_INLINE vreal compute(arithmetic_code op, vreal a, vreal b)
{
    switch (op) {
    case ARITHMETIC_ADD:
        return a + b;
    case ARITHMETIC_SUB:
        return a - b;
    case ARITHMETIC_MUL:
        return a * b;
    case ARITHMETIC_DIV:
        return a / b;
    case ARITHMETIC_MAXIMUM:
        return CHOOSE((a != a) | (a > b), a, b);
    case ARITHMETIC_MINIMUM:
        return CHOOSE((a != a) | (a < b), a, b);
    case ARITHMETIC_ABS:
        return (vreal)((vi32)a & ~(vi32)vreal_splat((real)-0.0));
    case ARITHMETIC_NEG:
        return -a;
    case ARITHMETIC_SQUARE:
        return a * a;
    case ARITHMETIC_SQRT:
        return square_root(a);
    case ARITHMETIC_RSQRT:
        return 1 / square_root(a);
    case ARITHMETIC_RECIP:
        return 1 / a;
    case ARITHMETIC_RELU:
        return (vreal)((vi32)a & ~(vi32)(a <= 0));
    case ARITHMETIC_ROUND_F16:
        return REAL_BITS == 32 ? (vreal)round_to_f16((vf32)a) : a;
    case ARITHMETIC_ROUND_BF16:
        return REAL_BITS == 32 ? (vreal)round_to_bf16((vf32)a) : a;
    default:
        return b;
    }
}
/* NOLINTEND(misc-redundant-expression) */

CPU_INLINE void apply_unary(strip *at, arithmetic_code op)
{
#pragma GCC unroll 8
    for (int64_t k = 0; k < at->vectors; k++) {
        at->values[k] = compute(op, at->values[k], at->values[k]);
    }
}

CPU_INLINE void apply_binary(strip *at, arithmetic_code op, int form, const real *operand)
{
#pragma GCC unroll 8
    for (int64_t k = 0; k < at->vectors; k++) {
        const vreal other =
            form & ARITHMETIC_WITH_SCALAR
                ? vreal_splat(*operand)
                : vreal_load_some(operand + at->start + k * REAL_LANES, at->lanes, 1);
        at->values[k] = form & ARITHMETIC_SWAPPED ? compute(op, other, at->values[k])
                                                  : compute(op, at->values[k], other);
    }
}

CPU_INLINE void store_strip(const strip *at, real *block)
{
#pragma GCC unroll 8
    for (int64_t k = 0; k < at->vectors; k++) {
        vreal_store_some(block + at->start + k * REAL_LANES, at->lanes, at->values[k]);
    }
}

#define UNARY_CASE(op)                                                                             \
    case ARITHMETIC_##op:                                                                          \
        apply_unary(&at, ARITHMETIC_##op);                                                         \
        break;
#define FORM_CASE(op, form)                                                                        \
    case ARITHMETIC_##op + (form):                                                                 \
        apply_binary(&at, ARITHMETIC_##op, form, slots[next->operand]);                            \
        break;
#define BINARY_CASES(op) FORM_CASE(op, 0) FORM_CASE(op, 1) FORM_CASE(op, 2) FORM_CASE(op, 3)

CPU_INLINE void run_strip(const arithmetic_run *run, void *const *slots, int64_t start,
                          int64_t vectors, int64_t lanes)
{
    const arithmetic_instruction *next = run->instructions, *end = next + run->length;
    strip at = {.vectors = vectors, .lanes = lanes, .start = start};
    do {
        if (__builtin_expect(next->load >= 0, 0)) {
            apply_binary(&at, ARITHMETIC_NONE, 0, slots[next->load]);
        }
        switch (next->code) {
            ARITHMETIC_BINARY_OPS(BINARY_CASES)
            ARITHMETIC_UNARY_OPS(UNARY_CASE)
            UNARY_CASE(ROUND_F16)
            UNARY_CASE(ROUND_BF16)
        default:
            __builtin_unreachable();
        }
        if (__builtin_expect(next->factor >= 0, 0)) {
            apply_binary(&at, ARITHMETIC_MUL, ARITHMETIC_WITH_SCALAR, slots[next->factor]);
        }
        if (__builtin_expect(next->store >= 0, 0)) {
            store_strip(&at, slots[next->store]);
        }
    } while (++next < end);
}

/* The elements from `done` on, which are fewer than a strip. */
static CPU_NOINLINE void run_rest(const arithmetic_run *run, void *const *slots, int64_t done,
                                  int64_t count)
{
    for (; done + 2 * REAL_LANES <= count; done += 2 * REAL_LANES) {
        run_strip(run, slots, done, 2, REAL_LANES);
    }
    for (; done < count; done += REAL_LANES) {
        run_strip(run, slots, done, 1, cpu_min(count - done, REAL_LANES));
    }
}

static CPU_NOINLINE void run_strips(const arithmetic_run *run, void *const *slots, int64_t count)
{
    int64_t done = 0;
    for (; done + STRIP_VECTORS * REAL_LANES <= count; done += STRIP_VECTORS * REAL_LANES) {
        run_strip(run, slots, done, STRIP_VECTORS, REAL_LANES);
    }
    if (done < count) {
        run_rest(run, slots, done, count);
    }
}

CPU_INLINE void run_arithmetic(const arithmetic_run *run, void *const *slots, int64_t count)
{
    if (count < STRIP_VECTORS * REAL_LANES) {
        run_rest(run, slots, 0, count);
    } else {
        run_strips(run, slots, count);
    }
}

#endif
