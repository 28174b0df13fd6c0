/* Defines the functions of libmvec that the kernels call, so that the plugin does not depend on
 * that library. Each jumps through a pointer, as a call into a shared library does anyway. It leads
 * to libmvec's function if the system has that, and else to a loop over the scalar function. */
#include "kernels/simd/libm.h"

#include <dlfcn.h>

/* clang-format off */
#define VECTOR_TYPE(element, lanes) \
    typedef element element##lanes __attribute__((vector_size((lanes) * sizeof(element))));

/* An instruction set, its letter in the vector function ABI, and its lanes of float and double. */
#define EACH_WIDTH(X, name) \
    X(name##f, "sse2", b, float, 4) X(name, "sse2", b, double, 2) \
    X(name##f, "avx2", d, float, 8) X(name, "avx2", d, double, 4) \
    X(name##f, "avx512f", e, float, 16) X(name, "avx512f", e, double, 8)

VECTOR_TYPE(float, 4) VECTOR_TYPE(float, 8) VECTOR_TYPE(float, 16)
VECTOR_TYPE(double, 2) VECTOR_TYPE(double, 4) VECTOR_TYPE(double, 8)

#define DEFINE(id, symbol, isa, vector, lanes, parameters, arguments, lane) \
    __attribute__((target(isa))) static vector lanes_##id parameters \
    { \
        for (int i = 0; i < (lanes); i++) { \
            x[i] = lane; \
        } \
        return x; \
    } \
    static __typeof__(lanes_##id) *chosen_##id = lanes_##id; \
    __attribute__((target(isa))) vector entry_##id parameters __asm__(symbol); \
    __attribute__((target(isa))) vector entry_##id parameters { return chosen_##id arguments; }

#define SYMBOL(scalar, letter, lanes, operands) "_ZGV" #letter "N" #lanes #operands "_" #scalar

#define DEFINE_ONE(scalar, isa, letter, element, lanes) \
    DEFINE(scalar##_##letter, SYMBOL(scalar, letter, lanes, v), isa, element##lanes, lanes, \
           (element##lanes x), (x), scalar(x[i]))
#define DEFINE_TWO(scalar, isa, letter, element, lanes) \
    DEFINE(scalar##_##letter, SYMBOL(scalar, letter, lanes, vv), isa, element##lanes, lanes, \
           (element##lanes x, element##lanes y), (x, y), scalar(x[i], y[i]))
#define DEFINE_UNARY(name) EACH_WIDTH(DEFINE_ONE, name)
#define DEFINE_BINARY(name) EACH_WIDTH(DEFINE_TWO, name)
LIBM_UNARY(DEFINE_UNARY)
LIBM_BINARY(DEFINE_BINARY)

#define ROW_ONE(scalar, isa, letter, element, lanes) \
    {SYMBOL(scalar, letter, lanes, v), &chosen_##scalar##_##letter},
#define ROW_TWO(scalar, isa, letter, element, lanes) \
    {SYMBOL(scalar, letter, lanes, vv), &chosen_##scalar##_##letter},
#define ROWS_UNARY(name) EACH_WIDTH(ROW_ONE, name)
#define ROWS_BINARY(name) EACH_WIDTH(ROW_TWO, name)
static const struct {
    const char *symbol;
    void *pointer;
} functions[] = {LIBM_UNARY(ROWS_UNARY) LIBM_BINARY(ROWS_BINARY)};
/* clang-format on */

/* The library stays open, as the plugin does. */
__attribute__((constructor)) static void open_libmvec(void)
{
    void *library = dlopen("libmvec.so.1", RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; library && i < sizeof functions / sizeof functions[0]; i++) {
        void *function = dlsym(library, functions[i].symbol);
        if (function) {
            memcpy(functions[i].pointer, &function, sizeof function);
        }
    }
}
