/* Any text is either a composition or an error. One that is accepted runs, or is refused, and its
 * result has the type that was inferred. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>

static void try_call(tn_device *device)
{
    tn_tensor *x = tn_ones(TN_SHAPE(2, 4), TN_OPTIONS(.device = device)), *result = NULL;
    const tn_op_call call = {.size = sizeof call,
                             .custom_op = "fuzz.op",
                             .inputs = (const tn_tensor *[]){x, x},
                             .input_count = 2};
    tn_output_type type = {.size = sizeof type};
    tn_status inferred = tn_op_infer(&call, &(tn_output_type *){&type}, 1);
    if (tn_op_run(&call, &result, 1) == TN_OK) {
        insist(inferred == TN_OK && tn_tensor_dtype(result) == type.dtype);
    }
    insist(tn_device_custom_route(device, "fuzz.op", TN_F32, NULL) <= TN_ROUTE_FALLBACK);
    tn_release(result);
    tn_release(x);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char config[] = "[backend.cpu]\nthreads = 1\n[device.cpu]\nmemory_limit = 1MiB\n";
    mock_runtime();
    tn_runtime *runtime =
        tn_runtime_open(file_with((const uint8_t *)config, strlen(config), "", 0));
    char *text = strndup((const char *)data, size);
    const tn_custom_op op = {.size = sizeof op,
                             .name = "fuzz.op",
                             .input_count = 2,
                             .output_count = 1,
                             .attributes = "a=2 b=0.5",
                             .composition = text};
    if (tn_define_op(runtime, &op) == TN_OK) {
        try_call(tn_runtime_device(runtime, "cpu"));
    } else {
        insist(strstr(tn_last_error(), "in its composition, after "));
    }
    free(text);
    tn_runtime_release(runtime);
    return 0;
}
