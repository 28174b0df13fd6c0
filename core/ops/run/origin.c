#include "ops/run/origin.h"
#include "tensor/quantized.h"

typedef struct eager_origin {
    call_origin base;
    const op_request *request;
    storage *room[2 * TN_MAX_CUSTOM_INPUTS];
} eager_origin;

static void list_sources(call_origin *base)
{
    eager_origin *self = (eager_origin *)base;
    const op_request *outermost = self->request;
    for (const op_request *each = this_thread()->request; each; each = each->parent) {
        outermost = each;
    }
    for (int32_t i = 0; i < outermost->input_count && i < TN_MAX_CUSTOM_INPUTS; i++) {
        const tn_tensor *input = outermost->inputs[i];
        if (input->storage) {
            self->room[base->source_count++] = input->storage;
        }
        if (input->quantized) {
            self->room[base->source_count++] = quantized_of(input)->scales->storage;
        }
    }
    base->sources = self->room;
    base->list_sources = NULL;
}

tn_status kernel_run_for(const op_request *request, const kernel *chosen, kernel_call *frame)
{
    eager_origin origin;
    origin.base = (call_origin){.list_sources = list_sources};
    origin.request = request;
    frame->origin = &origin.base;
    tn_status status = kernel_run(request->device, chosen, frame);
    frame->origin = NULL;
    return status;
}
