/* Tensors that are computed twice: at once, and in a graph. A test ends by running the graph, and
 * comparing its outputs and its state with the eager ones. */
#ifndef TESTS_TWINS_H
#define TESTS_TWINS_H

#include "../kernels/samples.h"

enum { EAGER, TRACED };

typedef struct twin {
    tn_tensor *of[2];
} twin;

/* The side that an expression in BOTH or ASSIGN is evaluated for. It reads a twin as IT(x). */
extern int side;
#define IT(x) ((x).of[side])
#define BOTH(expression) twin_pair((side = EAGER, twin_keep(expression), side = TRACED, expression))
#define ASSIGN(destination, source)                                                                \
    for (side = EAGER; side <= TRACED; side++) {                                                   \
        assert_ok(tn_assign(destination, source));                                                 \
    }
void twin_keep(tn_tensor *eager);
twin twin_pair(tn_tensor *traced);

void twins_begin(void);

/* Seeded values, which in a float dtype include NaN, infinities and both zeros if `special`. */
tn_tensor *draw_values(tn_dtype dtype, tn_shape shape, bool special);

twin twin_input(tn_tensor *values);
twin twin_state(tn_tensor *values);

/* With a tolerance of 0 only the bits of a NaN may differ. It is relative to 1 + |eager|. */
void twin_output(twin x, double tolerance);

/* Compiles without rewrites, runs, compares, and forgets the samples. */
#define twins_check() twins_compare(__FILE__, __LINE__)
tn_program_info twins_compare(const char *file, int line);

#endif
