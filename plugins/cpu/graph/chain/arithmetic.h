/* A run of simple f32 or f64 ops as one loop. It holds a strip of several vectors in registers, and
 * takes that through all of the ops before it goes on. So most results are never stored, and a
 * scalar needs no block. Each op rounds as its kernel does. */
#ifndef CPU_CHAIN_ARITHMETIC_H
#define CPU_CHAIN_ARITHMETIC_H

#include "kernels/kernels.h"

/* clang-format off */
#define ARITHMETIC_BINARY_OPS(X) X(ADD) X(SUB) X(MUL) X(DIV) X(MAXIMUM) X(MINIMUM)
#define ARITHMETIC_UNARY_OPS(X) X(ABS) X(NEG) X(SQUARE) X(SQRT) X(RSQRT) X(RECIP) X(RELU)

#define ARITHMETIC_ENUMERATOR(op) ARITHMETIC_##op,
typedef enum arithmetic_op {
    ARITHMETIC_NONE,
    ARITHMETIC_BINARY_OPS(ARITHMETIC_ENUMERATOR)
    ARITHMETIC_UNARY_OPS(ARITHMETIC_ENUMERATOR)
    ARITHMETIC_LERP, /* block + (strip - block) * scalar, with FORM_SCALED */
    ARITHMETIC_ROUND_F16,
    ARITHMETIC_ROUND_BF16,
    ARITHMETIC_OP_COUNT
} arithmetic_op;
/* clang-format on */

/* What an op takes beside the strip, which is on its left. A scaled operand is a block times a
 * scalar, and only add, sub, mul and div take one. A unary op has FORM_BLOCK. */
typedef enum arithmetic_form {
    FORM_BLOCK,
    FORM_SCALAR,
    FORM_SCALED,
    /* The same with the strip on the right, which add and mul have no need of. */
    FORM_LEFT_BLOCK,
    FORM_LEFT_SCALAR,
    FORM_LEFT_SCALED,
    FORM_COUNT
} arithmetic_form;

static inline bool arithmetic_takes_scaled(arithmetic_op op)
{
    return op >= ARITHMETIC_ADD && op <= ARITHMETIC_DIV;
}

static inline bool arithmetic_commutes(arithmetic_op op)
{
    return op == ARITHMETIC_ADD || op == ARITHMETIC_MUL;
}

#define ARITHMETIC_CODE(op, form) ((int)(op)*FORM_COUNT + (int)(form))

/* One op. Going on to the next costs as much as doing one, so loads and stores are parts of it. */
typedef struct arithmetic_instruction {
    void (*routine)(void); /* from chain_link_arithmetic */
    int16_t code;          /* 0 after the last instruction of a run */
    /* Slots. If they are not negative, `load` fills the strip first, and `store` gets it last. */
    int16_t load, operand, factor, store;
} arithmetic_instruction;

/* A block runs fastest if it is a multiple of this many elements. */
#ifdef __AVX512F__
enum { ARITHMETIC_STRIP = 128 };
#else
enum { ARITHMETIC_STRIP = 64 };
#endif

/* Sets the routines of a run that is otherwise complete. */
#define chain_link_arithmetic_f32 CPU_PER_ISA(chain_link_arithmetic_f32)
void chain_link_arithmetic_f32(arithmetic_instruction *run);
#define chain_link_arithmetic_f64 CPU_PER_ISA(chain_link_arithmetic_f64)
void chain_link_arithmetic_f64(arithmetic_instruction *run);

/* Runs it on `count` elements. A slot has the address of a block or of a scalar. Two blocks are the
 * same or do not overlap. */
#define chain_arithmetic_f32 CPU_PER_ISA(chain_arithmetic_f32)
void chain_arithmetic_f32(const arithmetic_instruction *run, void *const *slots, int64_t count);
#define chain_arithmetic_f64 CPU_PER_ISA(chain_arithmetic_f64)
void chain_arithmetic_f64(const arithmetic_instruction *run, void *const *slots, int64_t count);

#endif
