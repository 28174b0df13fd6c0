#include "run/values.h"

#include <stdlib.h>

static bool share(tn_tensor **to, const tn_tensor *from)
{
    *to = from ? tn_keep(tn_clone(from)) : NULL;
    return *to || !from;
}

tn_status value_copy(value *to, const value *from)
{
    *to = *from;
    to->on_host = NULL;
    to->is_constant = to->is_fresh = false;
    if (to->sequence) {
        to->sequence->references++;
    }
    if (!share(&to->on_device, from->on_device) || !share(&to->on_host, from->on_host)) {
        value_clear(to);
        return failed();
    }
    return TN_OK;
}

void value_clear(value *held)
{
    tn_release(held->on_device);
    tn_release(held->on_host);
    if (held->sequence && --held->sequence->references == 0) {
        for (int64_t i = 0; i < held->sequence->count; i++) {
            value_clear(&held->sequence->items[i]);
        }
        free(held->sequence);
    }
    *held = (value){0};
}

tn_status give_sequence(node_call *call, int32_t index, const value *items, int64_t count,
                        onnx_type type)
{
    value result = {.form = VALUE_SEQUENCE, .type = type};
    result.sequence = calloc(1, sizeof(sequence) + (size_t)count * sizeof(value));
    if (!result.sequence) {
        return out_of_memory();
    }
    result.sequence->references = 1;
    tn_status status = TN_OK;
    for (int64_t i = 0; status == TN_OK && i < count; i++) {
        status = items[i].form == VALUE_TENSOR
                     ? value_copy(&result.sequence->items[result.sequence->count++], &items[i])
                     : unsupported("a sequence of anything but tensors");
    }
    status = status == TN_OK ? give_value(call, index, &result) : status;
    value_clear(&result);
    return status;
}
