/* The NPU's instruction set. Every op has one output. */
#ifndef NPU_OPS_H
#define NPU_OPS_H

#include "array.h"
#include "instance.h"

/* The inputs of an operation reach this far at least, and those that it lacks are absent. */
enum { LEAST_INPUTS = 5 };

typedef struct operation {
    tn_op op;
    tn_dtype dtype;
    const tn_attrs *attrs;
    int32_t axis;
    uint32_t reduced_axes;
    int32_t input_count;
    const array *in, *out;
    bool sums_in_f16; /* between the tiles of a plain product */
} operation;

typedef struct op_rule {
    tn_dtype_set dtypes;
    bool (*fits)(const operation *self); /* whether its shapes and dtypes are valid for the op */
    tn_status (*run)(const operation *self);
    bool in_place; /* its output may be any view */
} op_rule;

/* It is all zeros for an op that the NPU lacks. */
const op_rule *rule_of(tn_op op);

/* elementwise.c */
bool map_fits(const operation *self);
tn_status map_run(const operation *self);
tn_status compare_run(const operation *self);
tn_status where_run(const operation *self);
tn_status cast_run(const operation *self);

/* lines.c */
bool reduce_fits(const operation *self);
tn_status reduce_run(const operation *self);
bool softmax_fits(const operation *self);
tn_status softmax_run(const operation *self);
bool layer_norm_fits(const operation *self);
tn_status layer_norm_run(const operation *self);
bool cross_entropy_fits(const operation *self);
tn_status cross_entropy_run(const operation *self);

/* index.c. The first wraps a negative index, and fails on one that is out of range. */
tn_status index_read(const array *indices, int64_t place, int64_t length, int64_t *index);
bool take_fits(const operation *self);
tn_status take_run(const operation *self);
bool gather_fits(const operation *self);
tn_status gather_run(const operation *self);
bool index_assign_fits(const operation *self);
tn_status index_assign_run(const operation *self);
bool concat_fits(const operation *self);
tn_status concat_run(const operation *self);

/* products.c */
bool product_fits(const operation *self);
tn_status product_run(const operation *self);
bool int8_product_fits(const operation *self);
tn_status int8_product_run(const operation *self);
bool dequantize_fits(const operation *self);
tn_status dequantize_run(const operation *self);

/* convolution.c */
bool convolution_fits(const operation *self);
tn_status convolution_run(const operation *self);

/* attention.c */
bool attention_fits(const operation *self);
tn_status attention_run(const operation *self);

/* rope.c */
bool rope_fits(const operation *self);
tn_status rope_run(const operation *self);

/* random.c */
bool uniform_fits(const operation *self);
tn_status uniform_run(const operation *self);

#endif
