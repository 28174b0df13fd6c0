#include "ops/run/launch.h"
#include "base/types/dtype.h"
#include "ops/attributes.h"
#include "ops/families/elementwise.h"
#include "ops/infer.h"
#include "ops/run/origin.h"
#include "ops/run/outputs.h"
#include "ops/run/splitting/pieces.h"
#include "tensor/copy/copy.h"
#include "tensor/quantized.h"

static uint32_t minor_of_attributes(const op_request *request)
{
    return request->args && !request->side ? attributes_abi_minor(request) : 0;
}

/* The outline of a node has no inputs, and names its quantized one's scheme in its attributes. */
static tn_scheme scheme_of_input(const op_request *request)
{
    return request->input_count
               ? quantized_of(request->inputs[request->input_count > 1])->format.scheme
           : request->args ? request->args->attrs.scheme
                           : TN_SCHEME_NONE;
}

uint32_t launch_abi_minor(const op_request *request)
{
    bool is_new = request_has_half_weights(request) ||
                  (request->dtype == TN_QFLOAT && op_has(request->op, OP_QUANTIZED_KERNEL) &&
                   tn_scheme_has_codes(scheme_of_input(request)));
    uint32_t minor = minor_of_attributes(request);
    return minor > is_new ? minor : is_new;
}

static const kernel *next_kernel(const op_request *request, const kernel *after, tn_dtype to,
                                 uint32_t minor)
{
    tn_dtype from = request->dtype;
    const kernel *each = after ? kernel_match(after->next, from, to)
                               : request->device->hardware->kernels.first[request->op][from];
    while (each && UNLIKELY(!dtype_in(to, each->to_dtypes) || each->abi_minor < minor)) {
        each = kernel_match(each->next, from, to);
    }
    return each;
}

const kernel *launch_next_kernel(const op_request *request, const kernel *after)
{
    bool mixes = op_has(request->op, OP_MIXES);
    tn_dtype to = mixes ? request->second_dtype : request->results[0].dtype;
    uint32_t minor = launch_abi_minor(request);
    uint32_t flags = request_has_half_weights(request) ? TN_KERNEL_HALF_WEIGHTS : 0;
    do {
        after = next_kernel(request, after, to, minor);
    } while (after && flags & ~after->flags);
    return after;
}

const kernel *launch_first_elementwise_kernel(const op_request *request)
{
    return next_kernel(request, NULL, request->results[0].dtype, minor_of_attributes(request));
}

static void bind(tn_operand *operand, const tn_tensor *tensor)
{
    operand->buffer = tensor->view.buffer;
    operand->offset = tensor->view.offset;
}

/* A quantized result is two operands: its bytes and its scales. */
static tn_status make_and_bind_outputs(op_request *request, op_plan *plan)
{
    if (op_has(request->op, OP_WRITES)) { /* the plan has the destination already */
        return output_in_place(request);
    }
    TRY(outputs_make(request));
    const quantized *parts = quantized_of(request->outputs[0]);
    bind(&plan->output_views[0], parts ? parts->bytes : request->outputs[0]);
    if (plan->run.call.output_count > 1) {
        bind(&plan->output_views[1], parts ? parts->scales : request->outputs[1]);
    }
    if (plan->run.call.output_count > 2) {
        bind(&plan->output_views[2], request->outputs[2]);
    }
    return TN_OK;
}

tn_status launch_plan(op_request *request, const kernel *chosen, op_plan *plan, bool elementwise)
{
    tn_status status = elementwise ? kernel_run(request->device, chosen, &plan->run)
                                   : kernel_run_for(request, chosen, &plan->run);
    if (UNLIKELY(status != TN_OK)) {
        outputs_release(request);
    }
    return status;
}

/* Rather than copy a large input whole, it runs the op in pieces if it can. */
static tn_status copy_and_launch(op_request *request, const kernel *chosen, op_plan *plan)
{
    for (int32_t i = 0; i < plan->run.call.input_count; i++) {
        const tn_operand *source = &plan->sources[i];
        tn_status status =
            plan->copies >> i & 1
                ? op_run_in_pieces(request, i, tn_dtype_bytes(source->dtype, source->count))
                : TN_DECLINED;
        if (status != TN_DECLINED) {
            return status;
        }
    }
    for (int32_t i = 0; i < plan->run.call.input_count; i++) {
        if (plan->copies >> i & 1) {
            const tn_tensor *copy = tensor_copy_of(request->device, &plan->sources[i]);
            if (!copy) {
                return failed();
            }
            bind(&plan->input_views[i], copy);
        }
    }
    TRY(make_and_bind_outputs(request, plan));
    return launch_plan(request, chosen, plan, family_of(request->op)->plan == elementwise_plan);
}

tn_status launch_any_kernel(op_request *request)
{
    tn_status status = TN_DECLINED;
    for (const kernel *each = request->first_declined ? launch_next_kernel(request, NULL) : NULL;
         status == TN_DECLINED && (each = launch_next_kernel(request, each));) {
        op_plan plan;
        plan_init(&plan, request, each->flags);
        status = family_of(request->op)->plan(request, &plan);
        status = status == TN_OK ? copy_and_launch(request, each, &plan) : status;
    }
    return status;
}
