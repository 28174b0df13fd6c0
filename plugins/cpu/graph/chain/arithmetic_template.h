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
#elif defined(VECTOR_NEON) && REAL_BITS == 32
    return vsqrtq_f32(a);
#elif defined(VECTOR_NEON)
    return vsqrtq_f64(a);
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
CPU_INLINE vreal compute(arithmetic_op op, vreal a, vreal b)
{
    switch (op) {
    case ARITHMETIC_ADD:
    case ARITHMETIC_LERP:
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

CPU_INLINE vreal load_vector(const strip *at, const real *block, int64_t k)
{
    return vreal_load_some(block + at->start + k * REAL_LANES, at->lanes, 1);
}

CPU_INLINE void load_strip(strip *at, const real *block)
{
#pragma GCC unroll 8
    for (int64_t k = 0; k < at->vectors; k++) {
        at->values[k] = load_vector(at, block, k);
    }
}

CPU_INLINE void store_strip(const strip *at, real *block)
{
#pragma GCC unroll 8
    for (int64_t k = 0; k < at->vectors; k++) {
        vreal_store_some(block + at->start + k * REAL_LANES, at->lanes, at->values[k]);
    }
}

CPU_INLINE void apply(strip *at, const arithmetic_instruction *own, void *const *slots,
                      arithmetic_op op, arithmetic_form form)
{
    const int kind = (int)form % FORM_LEFT_BLOCK;
#pragma GCC unroll 8
    for (int64_t k = 0; k < at->vectors; k++) {
        vreal mine = at->values[k], other = mine;
        if (op <= ARITHMETIC_MINIMUM || op == ARITHMETIC_LERP) {
            const real *operand = slots[own->operand];
            other = kind == FORM_SCALAR ? vreal_splat(*operand) : load_vector(at, operand, k);
        }
        if (op == ARITHMETIC_LERP) {
            mine = (mine - other) * *(const real *)slots[own->factor];
        } else if (kind == FORM_SCALED) {
            other *= *(const real *)slots[own->factor];
        }
        at->values[k] =
            form >= FORM_LEFT_BLOCK ? compute(op, other, mine) : compute(op, mine, other);
    }
}

/* clang-format off */
#define EACH_CODE(X) \
    X(ADD, BLOCK) X(ADD, SCALAR) X(ADD, SCALED) X(MUL, BLOCK) X(MUL, SCALAR) X(MUL, SCALED) \
    X(SUB, BLOCK) X(SUB, SCALAR) X(SUB, SCALED) \
    X(SUB, LEFT_BLOCK) X(SUB, LEFT_SCALAR) X(SUB, LEFT_SCALED) \
    X(DIV, BLOCK) X(DIV, SCALAR) X(DIV, SCALED) \
    X(DIV, LEFT_BLOCK) X(DIV, LEFT_SCALAR) X(DIV, LEFT_SCALED) \
    X(MAXIMUM, BLOCK) X(MAXIMUM, SCALAR) X(MAXIMUM, LEFT_BLOCK) X(MAXIMUM, LEFT_SCALAR) \
    X(MINIMUM, BLOCK) X(MINIMUM, SCALAR) X(MINIMUM, LEFT_BLOCK) X(MINIMUM, LEFT_SCALAR) \
    X(ABS, BLOCK) X(NEG, BLOCK) X(SQUARE, BLOCK) X(SQRT, BLOCK) X(RSQRT, BLOCK) X(RECIP, BLOCK) \
    X(RELU, BLOCK) X(LERP, SCALED) X(ROUND_F16, BLOCK) X(ROUND_BF16, BLOCK)
/* clang-format on */
#define CODE_OF(op, form) ARITHMETIC_CODE(ARITHMETIC_##op, FORM_##form)

/* A whole strip goes from routine to routine in the eight registers that pass vectors. Each ends
 * with a call of the next, which compiles to one jump. */
#define ROUTINE_PARAMETERS                                                                         \
    const arithmetic_instruction *own, void *const *slots, int64_t start, vreal v0, vreal v1,      \
        vreal v2, vreal v3, vreal v4, vreal v5, vreal v6, vreal v7
typedef void (*routine)(ROUTINE_PARAMETERS);

CPU_INLINE void call_routine(const arithmetic_instruction *next, void *const *slots,
                             const strip *at)
{
    ((routine)next->routine)(next, slots, at->start, at->values[0], at->values[1], at->values[2],
                             at->values[3], at->values[4], at->values[5], at->values[6],
                             at->values[7]);
}

CPU_INLINE void go_on(arithmetic_op op, arithmetic_form form, bool loads, bool stores,
                      ROUTINE_PARAMETERS)
{
    strip at = {{v0, v1, v2, v3, v4, v5, v6, v7}, STRIP_VECTORS, REAL_LANES, start};
    if (loads) {
        load_strip(&at, slots[own->load]);
    }
    apply(&at, own, slots, op, form);
    if (stores) {
        store_strip(&at, slots[own->store]);
    }
    call_routine(own + 1, slots, &at);
}

#define ROUTINE(op, form, loads, stores)                                                           \
    static void routine_##op##_##form##_##loads##stores(ROUTINE_PARAMETERS)                        \
    {                                                                                              \
        go_on(ARITHMETIC_##op, FORM_##form, loads, stores, own, slots, start, v0, v1, v2, v3, v4,  \
              v5, v6, v7);                                                                         \
    }
#define ROUTINES(op, form)                                                                         \
    ROUTINE(op, form, 0, 0) ROUTINE(op, form, 0, 1) ROUTINE(op, form, 1, 0) ROUTINE(op, form, 1, 1)
EACH_CODE(ROUTINES)

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
static void end_of_run(ROUTINE_PARAMETERS) /* NOLINT(misc-unused-parameters) */
{
}
#pragma GCC diagnostic pop

#define ROUTINE_ROW(op, form)                                                                      \
    [CODE_OF(op, form)] = {{routine_##op##_##form##_00, routine_##op##_##form##_01},               \
                           {routine_##op##_##form##_10, routine_##op##_##form##_11}},

static void link_run(arithmetic_instruction *run)
{
    static const routine routines[ARITHMETIC_OP_COUNT * FORM_COUNT][2][2] = {
        EACH_CODE(ROUTINE_ROW)};
    for (; run->code; run++) {
        run->routine = (void (*)(void))routines[run->code][run->load >= 0][run->store >= 0];
    }
    run->routine = (void (*)(void))end_of_run;
}

#define CODE_CASE(op, form)                                                                        \
    case CODE_OF(op, form):                                                                        \
        apply(at, own, slots, ARITHMETIC_##op, FORM_##form);                                       \
        break;

/* For less than a strip. */
CPU_INLINE void interpret(const arithmetic_instruction *own, void *const *slots, strip *at)
{
    do {
        if (own->load >= 0) {
            load_strip(at, slots[own->load]);
        }
        switch (own->code) {
            EACH_CODE(CODE_CASE)
        default:
            __builtin_unreachable();
        }
        if (own->store >= 0) {
            store_strip(at, slots[own->store]);
        }
    } while ((++own)->code);
}

static CPU_NOINLINE void run_rest(const arithmetic_instruction *run, void *const *slots,
                                  int64_t done, int64_t count)
{
    for (; done + 2 * REAL_LANES <= count; done += 2 * REAL_LANES) {
        interpret(run, slots, &(strip){.vectors = 2, .lanes = REAL_LANES, .start = done});
    }
    for (; done < count; done += REAL_LANES) {
        const int64_t lanes = cpu_min(count - done, REAL_LANES);
        interpret(run, slots, &(strip){.vectors = 1, .lanes = lanes, .start = done});
    }
}

static CPU_NOINLINE void run_strips(const arithmetic_instruction *run, void *const *slots,
                                    int64_t count)
{
    int64_t done = 0;
    for (; done + STRIP_VECTORS * REAL_LANES <= count; done += STRIP_VECTORS * REAL_LANES) {
        call_routine(run, slots, &(strip){.start = done});
    }
    if (done < count) {
        run_rest(run, slots, done, count);
    }
}

CPU_INLINE void run_arithmetic(const arithmetic_instruction *run, void *const *slots, int64_t count)
{
    if (count < STRIP_VECTORS * REAL_LANES) {
        run_rest(run, slots, 0, count);
    } else {
        run_strips(run, slots, count);
    }
}

#endif
