#include "ops/run/frame.h"
#include "base/thread.h"
#include "ops/run/outputs.h"
#include "tensor/scope.h"

NOINLINE tn_status op_in_frame(op_request *request, tn_status (*step)(op_request *request))
{
    thread_state *thread = this_thread();
    scope temporaries;
    request->parent = thread->request;
    request->layers_passed = 0;
    request->fallbacks = 0;
    request->is_probe = request->parent && request->parent->is_probe;
    outputs_clear(request);
    thread->request = request;
    scope_enter(&temporaries);

    tn_status status = step(request);

    if (status != TN_OK) {
        outputs_release(request);
    }
    for (int32_t i = 1; i < request_output_count(request) && request->outputs[i]; i++) {
        tensor_move(request->outputs[i], temporaries.outer);
    }
    scope_leave(&temporaries, request->outputs[0]);
    thread->request = request->parent;
    return status;
}

typedef struct probe {
    op_request request;
    tn_status (*work)(void *context);
    void *context;
} probe;

static tn_status run_probe(op_request *request)
{
    request->is_probe = true;
    return ((probe *)request)->work(((probe *)request)->context);
}

tn_status op_probe(tn_device *device, tn_status (*work)(void *context), void *context)
{
    probe self = {.request = {.device = device}, .work = work, .context = context};
    return op_in_frame(&self.request, run_probe);
}
