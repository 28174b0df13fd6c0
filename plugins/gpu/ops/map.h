/* How the kernels state an elementwise op, alone or in a fused chain. */
#ifndef GPU_MAP_H
#define GPU_MAP_H

#include <tenon/plugin.h>

/* Some ops of one input are ops of two with a constant. */
typedef struct gpu_element_op {
    int32_t op; /* a tn_op, or for a comparison a set of relations */
    bool flag;  /* gelu's `approximate`, or that a comparison takes the magnitude */
    bool has_constant, constant_first;
    uint64_t constant;
} gpu_element_op;

/* For an op of the MAP or TEST family on data of `dtype`. */
gpu_element_op gpu_element_op_of(tn_op op, tn_dtype dtype, const tn_attrs *attrs);

/* A number as kernels take it beside `dtype`. */
uint64_t gpu_scalar_bits(tn_dtype dtype, double real, int64_t integer);

#endif
