#include "graph/run/host.h"
#include "graph/run/execute.h"
#include "graph/run/run.h"
#include "ops/run/fallback.h"
#include "ops/run/frame.h"
#include "tensor/copy/copy.h"
#include "tensor/copy/lend.h"
#include "tensor/copy/read_write.h"

#include <stdlib.h>

/* In a step's call, the outputs follow the inputs. */
static tn_status run_on_copies(tn_device *device, const program_step *step, const tn_call *call,
                               tn_tensor **there)
{
    tn_device *host = step->host->graph->device;
    for (int32_t i = 0; i < step->input_count; i++) {
        there[i] = tensor_transfer(host, device, call->inputs[i]);
        TRY(there[i] ? TN_OK : failed());
    }
    TRY(program_run_checked(step->host, (const tn_tensor *const *)there, there + step->input_count,
                            NULL));
    for (int32_t i = 0; i < step_view_count(step); i++) {
        const tn_operand *here = call->inputs[i];
        if ((i >= step->input_count || step->host->writes_input[i]) && here->count > 0) {
            TRY(transfer_copy(view_address(device, here), view_address(host, &there[i]->view),
                              layout_bytes(here)));
        }
    }
    return TN_OK;
}

static tn_status run_in_place(tn_device *device, const program_step *step, const tn_call *call,
                              tn_tensor **there)
{
    tn_device *host = step->host->graph->device;
    for (int32_t i = 0; i < step_view_count(step); i++) {
        there[i] = view_lend(host, call->inputs[i]);
        TRY(there[i] ? TN_OK : failed());
    }
    TRY(tn_device_sync(device));
    TRY(program_run_checked(step->host, (const tn_tensor *const *)there, NULL,
                            there + step->input_count));
    return tn_device_sync(host);
}

static tn_status run_there(workspace *space, const program_step *step, tn_tensor **there)
{
    tn_device *device = space->program->graph->device;
    const tn_call *call = &space->calls[step - space->program->steps.items].frame.call;
    for (int32_t i = 0; i < step->node_count; i++) {
        tn_op op = step_nodes(space->program, step)[i]->op;
        if (op != TN_OP_ASSIGN) {
            fallback_count(device, op);
        }
    }
    return devices_share_memory(device, step->host->graph->device)
               ? run_in_place(device, step, call, there)
               : run_on_copies(device, step, call, there);
}

static tn_status run_step(void *call)
{
    workspace *space = ((program_call *)call)->space;
    const program_step *step = ((program_call *)call)->step;
    tn_tensor **there = (tn_tensor **)array_new((size_t)step_view_count(step), sizeof(tn_tensor *));
    tn_status status = there ? run_there(space, step, there) : failed();
    free((void *)there);
    return status;
}

/* The layers have seen the step as a whole, so they are not shown its parts. */
tn_status host_step_run(workspace *space, const program_step *step)
{
    return op_probe(space->program->graph->device, run_step, &(program_call){space, step, 0});
}
