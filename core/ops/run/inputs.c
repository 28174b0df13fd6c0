#include "ops/run/inputs.h"
#include "base/shape.h"
#include "base/thread.h"
#include "runtime/memory/declarations.h"
#include "tensor/mismatch.h"

#include <string.h>

/* A NULL is usually the last call's failure. For an optional input it may instead mean "none", and
 * the error on record would then be an old one that has nothing to do with this call. */
static void note_optional_null(const op_request *request, int32_t index)
{
    static const char marker[] = " (and then ";
    const char *earlier = tn_last_error();
    const char *note = strstr(earlier, marker);
    int kept = (int)(note ? (size_t)(note - earlier) : strlen(earlier));
    const char *advice = "; if that is to be absent, pass TN_NO_TENSOR";
    if (tn_last_status() == TN_OK) {
        error_set(TN_ERR_INVALID_ARGUMENT, "%s: expected a handle as input %d, got NULL%s",
                  request_label(request).text, index + 1, advice);
    } else if (!this_thread()->request) {
        error_set(tn_last_status(), "%.*s%s%s got NULL as input %d%s)", kept, earlier, marker,
                  request_label(request).text, index + 1, advice);
    }
}

static bool has_shape_of_failure(const op_request *request)
{
    const op_attribute *first = request_attributes(request)[0];
    return first && first->info.type == TN_ATTRIBUTE_SHAPE &&
           shape_is_failure(request->args->shape.rank, request->args->shape.dims);
}

bool inputs_carry_failure(const op_request *request)
{
    int32_t index = 0;
    while (index < request->input_count && request->inputs[index]) {
        index++;
    }
    bool has_null = index < request->input_count;
    if (has_null && request_input_is_optional(request, index)) {
        note_optional_null(request, index);
    } else if (has_null || has_shape_of_failure(request)) {
        error_null_handle(request_label(request).text);
    } else {
        return false;
    }
    return true;
}

tn_status inputs_check(op_request *request)
{
    for (int32_t i = 0; i < request->input_count; i++) {
        const tn_tensor *input = request->inputs[i];
        if (input != &no_tensor) {
            TRY(device_check_not_released(input->device));
            request->device = i == 0 ? input->device : request->device;
            TRY(operand_expect(request->device, input));
        } else if (!request_input_is_optional(request, i)) {
            return fail(TN_ERR_INVALID_ARGUMENT,
                        "expected a tensor as input %d, which is not optional, got TN_NO_TENSOR",
                        i + 1);
        }
    }
    return TN_OK;
}

/* A view computes nothing, and the op that uses it is refused in its turn. */
tn_status inputs_check_undeclared(const op_request *request)
{
    if (op_table[request->op].family == TN_FAMILY_VIEW && !request->destinations &&
        !request->inputs[0]->quantized) {
        return TN_OK;
    }
    for (int32_t i = 0; i < request->input_count; i++) {
        TRY(optional_view(request, i) ? storage_check_undeclared(request->inputs[i]->storage)
                                      : TN_OK);
    }
    for (int32_t i = 0; request->destinations && i < request_output_count(request); i++) {
        TRY(storage_check_undeclared(request->destinations[i]->storage));
    }
    return TN_OK;
}
