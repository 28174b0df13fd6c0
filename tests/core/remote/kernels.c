/* Plain loops without flags: just enough for every composition, on what the core has prepared. */
#include "remote.h"

#include <math.h>
#include <string.h>

static void *data_of(const tn_operand *operand)
{
    return ((remote_buffer *)operand->buffer)->data + operand->offset * operand->bits / 8;
}

static bool is_prepared(const tn_operand *operand)
{
    int64_t stride = 1;
    for (int32_t axis = operand->rank - 1; axis >= 0; stride *= operand->dims[axis--]) {
        if (operand->dims[axis] != 1 && operand->strides[axis] != stride) {
            return false;
        }
    }
    return operand->rank > 0 && operand->count > 0 && operand->count == stride &&
           !operand->immediate;
}

static float map_one(const tn_call *call, float a, float b)
{
    const remote_state *state = call->context->instance;
    switch (call->op) {
    case TN_OP_ADD:
        return state->wrong_add && a > 100 ? a + b + 1 : a + b;
    case TN_OP_SUB:
        return a - b;
    case TN_OP_MUL:
        return a * b;
    case TN_OP_DIV:
        return a / b;
    case TN_OP_MAXIMUM:
        return isnan(a) || a > b ? a : b;
    case TN_OP_MINIMUM:
        return isnan(a) || a < b ? a : b;
    case TN_OP_EXP:
        return expf(a);
    case TN_OP_LOG:
        return logf(a);
    case TN_OP_SQRT:
        return sqrtf(a);
    case TN_OP_MISH:
        return a * tanhf(log1pf(expf(a)));
    case TN_OP_RECIP:
        return 1 / a;
    case TN_OP_ABS:
        return fabsf(a);
    case TN_OP_SIGN:
        return (float)((a > 0) - (a < 0));
    case TN_OP_ATAN2:
        return atan2f(a, b);
    case TN_OP_ERF:
        return erff(a);
    case TN_OP_TANH:
        return tanhf(a);
    default:
        return NAN;
    }
}

static tn_status map(const tn_call *call)
{
    const float *a = data_of(call->inputs[0]);
    const float *b = data_of(call->inputs[call->input_count - 1]);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        ((float *)data_of(call->outputs[0]))[i] = map_one(call, a[i], b[i]);
    }
    return TN_OK;
}

static tn_status test(const tn_call *call)
{
    const float *a = data_of(call->inputs[0]);
    const float *b = data_of(call->inputs[1]);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        ((bool *)data_of(call->outputs[0]))[i] =
            call->op == TN_OP_GT ? a[i] > b[i] : (a[i] == b[i]) == (call->op == TN_OP_EQ);
    }
    return TN_OK;
}

static tn_status where(const tn_call *call)
{
    const bool *condition = data_of(call->inputs[0]);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        ((float *)data_of(call->outputs[0]))[i] =
            ((float *)data_of(call->inputs[2 - condition[i]]))[i];
    }
    return TN_OK;
}

static tn_status reduce(const tn_call *call)
{
    const int64_t *dims = call->inputs[0]->dims;
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        const float *line =
            (float *)data_of(call->inputs[0]) + i / dims[2] * dims[1] * dims[2] + i % dims[2];
        double result = call->op == TN_OP_SUM ? 0 : -INFINITY;
        for (int64_t n = 0; n < dims[1]; n++) {
            double value = line[n * dims[2]];
            result = call->op == TN_OP_SUM ? result + value
                                           : (isnan(value) || value > result ? value : result);
        }
        ((float *)data_of(call->outputs[0]))[i] = (float)result;
    }
    return TN_OK;
}

static tn_status gather(const tn_call *call)
{
    const int64_t *dims = call->inputs[0]->dims;
    const int64_t *indices = data_of(call->inputs[1]);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        int64_t outer = i / dims[2] / call->outputs[0]->dims[1];
        if (indices[i] < -dims[1] || indices[i] >= dims[1]) {
            return host->fail(TN_ERR_INDEX, "an index is out of range");
        }
        ((float *)data_of(call->outputs[0]))[i] = ((float *)data_of(
            call->inputs[0]))[(outer * dims[1] + (indices[i] + dims[1]) % dims[1]) * dims[2] +
                              i % dims[2]];
    }
    return TN_OK;
}

/* Sums in scratch memory, to have a user of that. */
static tn_status matmul(const tn_call *call)
{
    const int64_t *dims = call->outputs[0]->dims;
    int64_t inner = call->inputs[0]->dims[2];
    void *scratch = NULL;
    tn_status status = host->scratch(call, sizeof(double), &scratch);
    for (int64_t i = 0; i < call->outputs[0]->count && status == TN_OK; i++) {
        const float *a = (float *)data_of(call->inputs[0]) + i / dims[2] * inner;
        const float *b =
            (float *)data_of(call->inputs[1]) + i / dims[2] / dims[1] * inner * dims[2];
        double *sum = (double *)((remote_buffer *)scratch)->data;
        *sum = 0;
        for (int64_t k = 0; k < inner; k++) {
            *sum += (double)a[k] * b[k * dims[2] + i % dims[2]];
        }
        ((float *)data_of(call->outputs[0]))[i] = (float)*sum;
    }
    return status;
}

static tn_status cast(const tn_call *call)
{
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        uint32_t bits = 0;
        if (call->inputs[0]->dtype == TN_BF16) {
            bits = (uint32_t)((uint16_t *)data_of(call->inputs[0]))[i] << 16;
            memcpy((float *)data_of(call->outputs[0]) + i, &bits, sizeof bits);
        } else {
            float value = ((float *)data_of(call->inputs[0]))[i];
            memcpy(&bits, &value, sizeof bits);
            ((uint16_t *)data_of(call->outputs[0]))[i] =
                isnan(value) ? 0x7fc0 : (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
        }
    }
    return TN_OK;
}

/* With minor 0 it is the kernel of a vendor who has never heard of ignore_index. */
static tn_status cross_entropy(const tn_call *call)
{
    remote_state *state = call->context->instance;
    const int64_t *dims = call->inputs[0]->dims;
    const int64_t *classes = data_of(call->inputs[1]);
    const tn_scalar ignored = call->attrs->ignore_index;
    double total = 0;
    double counted = 0;
    state->broken_promises += ignored.type && state->minor < 1;
    for (int64_t row = 0; row < dims[0]; row++) {
        const float *logits = (float *)data_of(call->inputs[0]) + row * dims[1];
        if (state->minor < 1 || !ignored.type || classes[row] != ignored.integer) {
            double sum = 0;
            for (int64_t i = 0; i < dims[1]; i++) {
                sum += exp((double)logits[i]);
            }
            total += log(sum) - logits[(classes[row] + dims[1]) % dims[1]];
            counted++;
        }
    }
    *(float *)data_of(call->outputs[0]) = (float)(total / counted);
    return TN_OK;
}

/* For indices that are in range. */
static tn_status scatter(const tn_call *call)
{
    const int64_t *dims = call->inputs[0]->dims, count = call->inputs[1]->dims[1];
    const int64_t *indices = data_of(call->inputs[1]);
    const float *values = data_of(call->inputs[2]);
    float *out = data_of(call->outputs[0]);
    memcpy(out, data_of(call->inputs[0]), (size_t)call->inputs[0]->count * sizeof *out);
    for (int64_t i = 0; i < call->inputs[1]->count; i++) {
        int64_t row = i / dims[2] / count * dims[1] + (indices[i] + dims[1]) % dims[1];
        float *place = &out[row * dims[2] + i % dims[2]];
        *place = call->attrs->add ? *place + values[i] : values[i];
    }
    return TN_OK;
}

static tn_status twice(const tn_call *call)
{
    const float *x = data_of(call->inputs[call->input_count - 1]);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        ((float *)data_of(call->outputs[0]))[i] = x[i] * 2 * (float)call->attrs->custom[0].real;
    }
    return TN_OK;
}

typedef struct entry {
    tn_op op;
    tn_kernel_fn function;
} entry;

static tn_status checked(const tn_call *call)
{
    remote_state *state = call->context->instance;
    state->kernel_calls++;
    for (int32_t i = 0; i < call->input_count; i++) {
        state->broken_promises += !is_prepared(call->inputs[i]);
    }
    state->broken_promises += !is_prepared(call->outputs[0]);
    bool is_column = call->op == TN_OP_SUM && call->inputs[0]->dims[2] > 1;
    bool declines = state->declines || (state->reduces_rows_only && is_column);
    tn_status status = declines ? TN_DECLINED : remote_call(state);
    state->busy = true;
    return status == TN_OK ? ((const entry *)call->data)->function(call) : status;
}

static tn_status list_f32(tn_device *device, const entry *entries, size_t count, int64_t minor)
{
    tn_status status = TN_OK;
    for (size_t i = 0; i < count && status == TN_OK; i++) {
        status = host->add_kernel(device, &(tn_kernel){.size = sizeof(tn_kernel),
                                                       .op = entries[i].op,
                                                       .dtypes = TN_DTYPE_BIT(TN_F32),
                                                       .function = checked,
                                                       .data = &entries[i],
                                                       .abi_minor = (uint32_t)minor});
    }
    return status;
}

static tn_status list_optional(const remote_state *state, tn_device *device)
{
    static const entry versioned[] = {
        {TN_OP_CROSS_ENTROPY, cross_entropy}, {TN_OP_SCATTER, scatter}, {TN_OP_MISH, map}};
    static const entry in_return[] = {
        {TN_OP_RECIP, map}, {TN_OP_ABS, map}, {TN_OP_SIGN, map}, {TN_OP_ATAN2, map}};
    if (state->lacks) {
        return list_f32(device, in_return, sizeof in_return / sizeof *in_return, 0);
    }
    return state->minor >= 0
               ? list_f32(device, versioned, sizeof versioned / sizeof *versioned, state->minor)
               : TN_OK;
}

tn_status remote_list_kernels(const tn_context *at, tn_device *device)
{
    static const entry entries[] = {
        {TN_OP_ADD, map},     {TN_OP_SUB, map},       {TN_OP_MUL, map},       {TN_OP_DIV, map},
        {TN_OP_MAXIMUM, map}, {TN_OP_MINIMUM, map},   {TN_OP_EXP, map},       {TN_OP_LOG, map},
        {TN_OP_SQRT, map},    {TN_OP_ERF, map},       {TN_OP_TANH, map},      {TN_OP_EQ, test},
        {TN_OP_NE, test},     {TN_OP_GT, test},       {TN_OP_WHERE, where},   {TN_OP_SUM, reduce},
        {TN_OP_MAX, reduce},  {TN_OP_GATHER, gather}, {TN_OP_MATMUL, matmul}, {TN_OP_CAST, cast},
        {TN_OP_CAST, cast}};
    const remote_state *state = at->instance;
    const size_t count = state->kernels ? sizeof entries / sizeof *entries : 0;
    tn_status status = state->kernels ? list_optional(state, device) : TN_OK;
    for (size_t i = 0; i < count && status == TN_OK; i++) {
        bool widens = i == count - 1;
        if (entries[i].op == state->lacks) {
            continue;
        }
        status = host->add_kernel(device,
                                  &(tn_kernel){.size = sizeof(tn_kernel),
                                               .op = entries[i].op,
                                               .dtypes = TN_DTYPE_BIT(widens ? TN_BF16 : TN_F32),
                                               .to_dtypes = TN_DTYPE_BIT(widens ? TN_F32 : TN_BF16),
                                               .function = checked,
                                               .data = &entries[i]});
    }
    return status;
}

static tn_status same_shape(const tn_call *call, tn_output_type *const *outputs)
{
    (void)outputs;
    return call->inputs[0]->rank == 1 ? TN_OK : host->fail(TN_ERR_SHAPE, "expected a vector");
}

tn_status remote_add_ops(tn_backend *backend)
{
    static const entry doubling = {TN_OP_NONE, twice};
    tn_custom_op op = {.size = sizeof op,
                       .name = "remote.twice",
                       .input_count = 1,
                       .output_count = 1,
                       .attributes = "factor=1",
                       .infer = same_shape,
                       .dtypes = TN_DTYPE_BIT(TN_F32),
                       .function = checked,
                       .data = &doubling,
                       .gradient = "remote.twice_back"};
    tn_status status = host->add_op(backend, &op);
    op.name = op.gradient;
    op.gradient = NULL;
    op.input_count = 2;
    return status == TN_OK ? host->add_op(backend, &op) : status;
}
