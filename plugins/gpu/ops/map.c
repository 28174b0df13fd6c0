/* The elementwise ops. */
#include "ops/map.h"

#include <string.h>

#include "ops/ops.h"
#include "ops/walk.h"

/* Begins a job on the call's output and inputs. */
static tn_status begin(const tn_call *call, gpu_job *job, gpu_kernel kernel, tn_dtype dtype)
{
    tn_status status = TN_OK;
    gpu_job_begin(job, kernel, dtype, call->outputs[0]);
    gpu_job_set(job, 0, call->outputs[0]);
    job->args.op = call->op;
    for (int32_t i = 0; i < call->input_count && status == TN_OK; i++) {
        const tn_operand *input = call->inputs[i];
        tn_operand dense;
        if (gpu_is_transposed(input)) {
            status = gpu_scratch_copy(call, input, input->dtype, &dense);
            input = status == TN_OK ? &dense : input;
        }
        gpu_job_set(job, i + 1, input);
    }
    return status;
}

uint64_t gpu_scalar_bits(tn_dtype dtype, double real, int64_t integer)
{
    uint64_t bits = 0;
    const float single = (float)real;
    if (dtype == TN_F64) {
        memcpy(&bits, &real, sizeof real);
    } else if (gpu_dtype_in(dtype, TN_DTYPES_FLOAT)) {
        memcpy(&bits, &single, sizeof single);
    } else {
        bits = (uint64_t)integer;
    }
    return bits;
}

static gpu_element_op with_constant(int32_t op, uint64_t constant)
{
    return (gpu_element_op){.op = op, .has_constant = true, .constant = constant};
}

gpu_element_op gpu_element_op_of(tn_op op, tn_dtype dtype, const tn_attrs *attrs)
{
    gpu_element_op form = {.op = op};
    switch (op) {
    case TN_OP_EQ:
        return (gpu_element_op){.op = GPU_EQUAL};
    case TN_OP_NE:
        return (gpu_element_op){.op = GPU_LESS | GPU_GREATER | GPU_UNORDERED};
    case TN_OP_LT:
        return (gpu_element_op){.op = GPU_LESS};
    case TN_OP_LE:
        return (gpu_element_op){.op = GPU_LESS | GPU_EQUAL};
    case TN_OP_GT:
        return (gpu_element_op){.op = GPU_GREATER};
    case TN_OP_GE:
        return (gpu_element_op){.op = GPU_GREATER | GPU_EQUAL};
    case TN_OP_RELU:
        return with_constant(TN_OP_MAXIMUM, 0);
    case TN_OP_NOT:
        return with_constant(TN_OP_XOR, dtype == TN_BOOL ? 1 : UINT64_MAX);
    case TN_OP_LEAKY_RELU:
        return with_constant(op, gpu_scalar_bits(dtype, attrs->alpha, 0));
    case TN_OP_ISNAN:
        return with_constant(GPU_UNORDERED, 0);
    case TN_OP_ISINF:
        form = with_constant(GPU_EQUAL, gpu_scalar_bits(dtype, __builtin_inf(), 0));
        form.flag = true;
        return form;
    case TN_OP_RECIP:
        form = with_constant(TN_OP_DIV, gpu_scalar_bits(dtype, 1, 1));
        form.constant_first = true;
        return form;
    case TN_OP_GELU:
        form.flag = attrs->approximate;
        return form;
    default: /* the kernel knows it by its own number */
        break;
    }
    return form;
}

/* A constant is the immediate, which stands for the input that has no data. */
static tn_status map(const tn_call *call, gpu_kernel kernel)
{
    const tn_dtype dtype = call->inputs[call->inputs[0]->immediate ? 1 : 0]->dtype;
    const gpu_element_op form = gpu_element_op_of(call->op, dtype, call->attrs);
    gpu_job job;
    tn_status status = begin(call, &job, kernel, dtype);
    job.args.op = form.op;
    job.args.parameter = form.flag;
    job.args.immediate |= form.constant;
    if (form.constant_first) {
        job.args.operands[2] = job.args.operands[1];
        job.args.operands[1].data = NULL;
        for (int32_t axis = 0; axis < job.rank; axis++) {
            job.axes[axis].strides[2] = job.axes[axis].strides[1];
        }
    }
    GPU_THEN(status, gpu_job_run(call, &job));
    return status;
}

tn_status gpu_op_arithmetic(const tn_call *call)
{
    return map(call, GPU_KERNEL_ARITHMETIC);
}

tn_status gpu_op_common_function(const tn_call *call)
{
    return map(call, GPU_KERNEL_COMMON);
}

tn_status gpu_op_rare_function(const tn_call *call)
{
    return map(call, GPU_KERNEL_RARE);
}

tn_status gpu_op_compare(const tn_call *call)
{
    return map(call, GPU_KERNEL_COMPARE);
}

tn_status gpu_op_float_bits(const tn_call *call)
{
    static const uint64_t infinities[] = {[TN_F64] = 0x7ff0000000000000,
                                          [TN_F32] = 0x7f800000,
                                          [TN_F16] = 0x7c00,
                                          [TN_BF16] = 0x7f80};
    const tn_dtype dtype = call->inputs[0]->dtype;
    gpu_job job;
    tn_status status = begin(
        call, &job, call->op == TN_OP_SIGNBIT ? GPU_KERNEL_SIGNBIT : GPU_KERNEL_FLOAT_BITS, dtype);
    job.args.parameter = infinities[dtype];
    GPU_THEN(status, gpu_job_run(call, &job));
    return status;
}

tn_status gpu_op_clip(const tn_call *call)
{
    const tn_dtype dtype = call->outputs[0]->dtype;
    const tn_scalar *min = &call->attrs->min, *max = &call->attrs->max;
    const bool has_min = min->type != TN_SCALAR_NONE, has_max = max->type != TN_SCALAR_NONE;
    if (!has_min && !has_max) {
        return gpu_op_assign(call);
    }
    gpu_job job;
    tn_status status = begin(call, &job, GPU_KERNEL_ARITHMETIC, dtype);
    job.args.op = !has_max ? TN_OP_MAXIMUM : !has_min ? TN_OP_MINIMUM : TN_OP_CLIP;
    job.args.parameter = gpu_scalar_bits(dtype, max->real, max->integer);
    job.args.immediate =
        has_min ? gpu_scalar_bits(dtype, min->real, min->integer) : job.args.parameter;
    GPU_THEN(status, gpu_job_run(call, &job));
    return status;
}

tn_status gpu_op_where(const tn_call *call)
{
    gpu_job job;
    tn_status status = begin(call, &job, GPU_KERNEL_WHERE, call->outputs[0]->dtype);
    GPU_THEN(status, gpu_job_run(call, &job));
    return status;
}

/* Operand 2 counts how far an element is inside the triangle. */
tn_status gpu_op_triangle(const tn_call *call)
{
    const int64_t *dims = call->outputs[0]->dims, toward = call->op == TN_OP_TRIU ? 1 : -1;
    const int64_t diagonal = call->attrs->diagonal;
    gpu_job job;
    tn_status status = begin(call, &job, GPU_KERNEL_TRIANGLE, call->outputs[0]->dtype);
    job.axes[0].strides[2] = toward;
    job.axes[1].strides[2] = -toward;
    job.args.walk.origins[2] =
        -toward * (diagonal < -dims[1] ? -dims[1] : gpu_min(diagonal, dims[2]));
    GPU_THEN(status, gpu_job_run(call, &job));
    return status;
}
