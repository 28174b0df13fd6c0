/* Kernels as a vendor's first draft has them: one loop in the obvious order, with f32 accumulators
 * and the C library's math. They use only what version 1.0 of the plugin ABI has. */
#ifndef TESTS_PLAIN_LOOPS_H
#define TESTS_PLAIN_LOOPS_H

#include <tenon/plugin.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        tn_status tried = (call);                                                                  \
        if (tried != TN_OK) {                                                                      \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

#define F32 TN_DTYPE_BIT(TN_F32)

extern const tn_host *host;

/* The first element of an input, or NULL if the input is absent. */
static inline void *input(const tn_call *call, int32_t index)
{
    bool given = index < call->input_count && call->inputs[index];
    return given ? tn_operand_data(call->inputs[index]) : NULL;
}

static inline void *output(const tn_call *call)
{
    return tn_operand_data(call->outputs[0]);
}

/* elementwise.c */
tn_status loop_unary(const tn_call *call);
tn_status loop_binary(const tn_call *call);
tn_status loop_test(const tn_call *call);

/* cast.c */
tn_status loop_cast(const tn_call *call);

/* lines.c */
tn_status loop_reduce(const tn_call *call);
tn_status loop_arg_reduce(const tn_call *call);
tn_status loop_scan(const tn_call *call);
tn_status loop_softmax(const tn_call *call);
tn_status loop_sort(const tn_call *call);
tn_status loop_norm(const tn_call *call);
tn_status loop_cross_entropy(const tn_call *call);

/* movement.c */
tn_status loop_assign(const tn_call *call);
tn_status loop_where(const tn_call *call);
tn_status loop_pick(const tn_call *call);
tn_status loop_put(const tn_call *call);
tn_status loop_triangle(const tn_call *call);
tn_status loop_nonzero(const tn_call *call);

/* Wraps a negative index, and fails with TN_ERR_INDEX on one that is out of range. */
tn_status index_wrap(int64_t given, int64_t limit, int64_t *index);

/* products.c */
tn_status loop_matmul(const tn_call *call);
tn_status loop_linear(const tn_call *call);
tn_status loop_attention(const tn_call *call);
tn_status loop_dequantize(const tn_call *call);
tn_status loop_quantized_linear(const tn_call *call);

/* images.c */
tn_status loop_conv2d(const tn_call *call);
tn_status loop_pool(const tn_call *call);

#endif
