#include "planted.h"

#include <math.h>
#include <string.h>

draft draft_of(const tn_call *call)
{
    draft d = {.attrs = *call->attrs, .out = *call->outputs[0]};
    for (int32_t i = 0; i < 4; i++) {
        d.absent[i] = !input(call, i);
        d.in[i] = d.absent[i] ? d.out : *call->inputs[i];
    }
    return d;
}

/* The host knows a call by its address, so this changes the call itself for a while. */
tn_status draft_run(const tn_call *call, const draft *d, tn_kernel_fn loop)
{
    const tn_operand *inputs[4], *outputs[] = {&d->out, call->outputs[call->output_count - 1]};
    for (int32_t i = 0; i < 4; i++) {
        inputs[i] = d->absent[i] ? NULL : &d->in[i];
    }
    tn_call *own = (tn_call *)call, saved = *call;
    own->attrs = &d->attrs;
    own->inputs = inputs;
    own->outputs = outputs;
    tn_status status = loop(call);
    *own = saved;
    return status;
}

float *draft_own(const tn_call *call, draft *d, int32_t index)
{
    size_t bytes = (size_t)d->in[index].count * sizeof(float);
    if (host->scratch(call, bytes, &d->in[index].buffer) != TN_OK) {
        return NULL;
    }
    d->in[index].offset = 0;
    return memcpy(d->in[index].buffer, input(call, index), bytes);
}

tn_status run_rounded(const tn_call *call, int bits, tn_kernel_fn loop)
{
    draft d = draft_of(call);
    for (int32_t index = 0; index < 2; index++) {
        float *x = draft_own(call, &d, index);
        ONLY_IF(x);
        for (int64_t i = 0; i < d.in[index].count; i++) {
            int exponent = 0;
            float fraction = frexpf(x[i], &exponent);
            x[i] = ldexpf(rintf(ldexpf(fraction, bits + 1)), exponent - bits - 1);
        }
    }
    return draft_run(call, &d, loop);
}

tn_status run_first(const tn_call *call, int64_t count, tn_kernel_fn loop)
{
    draft d = draft_of(call);
    d.out.count = count < d.out.count ? count : d.out.count;
    return draft_run(call, &d, loop);
}
