/* take and gather. */
#include "opencl.h"

tn_status opencl_index(const tn_call *call)
{
    tn_operand x = *call->inputs[0], indices = *call->inputs[1];
    launch l = launch_over(call->op, call->outputs[0]);
    l.arguments.along = x.dims[1];
    l.arguments.step = x.strides[1];
    x.strides[1] = 0;
    if (call->op == TN_OP_TAKE) {
        indices.rank = 3;
        indices.strides[1] = indices.strides[0];
        indices.strides[0] = indices.strides[2] = 0;
    }
    launch_set_operand(&l, 1, &x);
    launch_set_operand(&l, 2, &indices);

    /* A bad index must fail this very call, so it waits for the kernel's verdict. */
    cl_int out_of_range = 0;
    void *flag = NULL;
    tn_status status = opencl_host->scratch(call, sizeof out_of_range, &flag);
    l.buffers[3] = flag;
    if (status == TN_OK) {
        status = opencl_upload(call->context, flag, 0, &out_of_range, sizeof out_of_range);
    }
    if (status == TN_OK) {
        status = launch_enqueue(call->context, KERNEL_PICK, &l);
    }
    if (status == TN_OK) {
        status = opencl_download(call->context, flag, 0, &out_of_range, sizeof out_of_range);
    }
    if (status == TN_OK && out_of_range) {
        return opencl_host->fail(TN_ERR_INDEX,
                                 "expected indices from %lld to %lld, got one outside",
                                 (long long)-x.dims[1], (long long)x.dims[1] - 1);
    }
    return status;
}
