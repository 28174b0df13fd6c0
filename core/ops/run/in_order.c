#include "ops/run/in_order.h"
#include "ops/run/dispatch.h"
#include "tensor/order.h"

static void list_operands(ordering *order, void *context)
{
    const op_request *request = context;
    for (int32_t i = 0; i < request->input_count; i++) {
        if (optional_view(request, i)) {
            order_tensor(order, request->inputs[i], i == 0 && op_has(request->op, OP_WRITES));
        }
    }
    for (int32_t i = 0; request->destinations && i < request_output_count(request); i++) {
        order_tensor(order, request->destinations[i], true);
    }
}

static tn_status run(void *request)
{
    return op_continue(request);
}

/* A view of dense elements is never a copy, and so reads none of them. */
static bool reads_nothing(const op_request *request)
{
    return request_recorder(request) || (op_table[request->op].family == TN_FAMILY_VIEW &&
                                         request->inputs[0]->dense && !request->destinations);
}

NOINLINE tn_status op_continue_in_order(op_request *request)
{
    return reads_nothing(request) ? op_continue(request)
                                  : run_in_order(list_operands, run, request);
}
