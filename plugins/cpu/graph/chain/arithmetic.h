/* A run of simple f32 or f64 ops as one loop. It holds a strip of several vectors in registers, and
 * takes that through all of the ops before it goes on. So most results are never stored, and a
 * scalar needs no memory. Each op rounds as its kernel does. */
#ifndef CPU_CHAIN_ARITHMETIC_H
#define CPU_CHAIN_ARITHMETIC_H

#include "kernels/kernels.h"

/* clang-format off */
#define ARITHMETIC_BINARY_OPS(X) X(ADD) X(SUB) X(MUL) X(DIV) X(MAXIMUM) X(MINIMUM)
#define ARITHMETIC_UNARY_OPS(X) X(ABS) X(NEG) X(SQUARE) X(SQRT) X(RSQRT) X(RECIP) X(RELU)
/* clang-format on */

/* A binary op has four codes in a row. Its first has the strip on the left, and a block on the
 * right. These are added to that. */
enum { ARITHMETIC_WITH_SCALAR = 1, ARITHMETIC_SWAPPED = 2 };

#define ARITHMETIC_CODE(op) ARITHMETIC_##op,
#define ARITHMETIC_CODES(op) ARITHMETIC_##op, ARITHMETIC_LAST_##op = ARITHMETIC_##op + 3,
typedef enum arithmetic_code {
    ARITHMETIC_NONE,
    ARITHMETIC_ROUND_F16,
    ARITHMETIC_ROUND_BF16,
    ARITHMETIC_UNARY_OPS(ARITHMETIC_CODE) ARITHMETIC_BINARY_OPS(ARITHMETIC_CODES)
} arithmetic_code;

/* One op, and what may come before and after it. Choosing the op costs as much as doing it, so the
 * commonest neighbours are parts of it. Each field but `code` is a slot, or negative. */
typedef struct arithmetic_instruction {
    int16_t load; /* into the strip, before the op */
    int16_t code, operand;
    int16_t factor; /* a scalar that the result is multiplied by */
    int16_t store;
} arithmetic_instruction;

typedef struct arithmetic_run {
    arithmetic_instruction *instructions;
    int32_t length;
} arithmetic_run;

/* A block runs fastest if it is a multiple of this many elements. */
#ifdef __AVX512F__
enum { ARITHMETIC_STRIP = 128 };
#else
enum { ARITHMETIC_STRIP = 64 };
#endif

/* Runs the instructions on `count` elements. A slot has the address of a block or of a
 * scalar. Two blocks are the same or do not overlap. */
#define chain_arithmetic_f32 CPU_PER_ISA(chain_arithmetic_f32)
void chain_arithmetic_f32(const arithmetic_run *run, void *const *slots, int64_t count);
#define chain_arithmetic_f64 CPU_PER_ISA(chain_arithmetic_f64)
void chain_arithmetic_f64(const arithmetic_run *run, void *const *slots, int64_t count);

#endif
