/* Tenon's timed loops. They are in C so that ctypes costs once for a loop, not once for each call.
 */
#include <tenon/tenon.h>

TN_API tn_status repeat(const tn_invocation *invocation, int64_t calls);
TN_API tn_status repeat_chain(const tn_invocation *chain, int32_t length, int64_t calls);
TN_API tn_status replay(tn_program *program, const tn_tensor *const *inputs, int32_t count,
                        int64_t calls, tn_tensor **output);

tn_status repeat(const tn_invocation *invocation, int64_t calls)
{
    tn_status status = TN_OK;
    for (int64_t call = 0; call < calls && status == TN_OK; call++) {
        tn_tensor *outputs[TN_MAX_OUTPUTS] = {NULL};
        status = tn_invoke(invocation, outputs, TN_MAX_OUTPUTS);
        for (int i = 0; i < TN_MAX_OUTPUTS; i++) {
            tn_release(outputs[i]);
        }
    }
    return status;
}

/* Each op has one output, which is the first input of the next. */
tn_status repeat_chain(const tn_invocation *chain, int32_t length, int64_t calls)
{
    tn_status status = TN_OK;
    for (int64_t call = 0; call < calls && status == TN_OK; call++) {
        tn_tensor *last = NULL;
        for (int32_t i = 0; i < length && status == TN_OK; i++) {
            tn_invocation step = chain[i];
            const tn_tensor *inputs[TN_MAX_CUSTOM_INPUTS];
            for (int32_t j = 0; j < step.input_count; j++) {
                inputs[j] = last && j == 0 ? last : step.inputs[j];
            }
            step.inputs = inputs;
            tn_tensor *next = NULL;
            status = tn_invoke(&step, &next, 1);
            tn_release(last);
            last = next;
        }
        tn_release(last);
    }
    return status;
}

/* The program has one output or none. The caller releases that of the last run. */
tn_status replay(tn_program *program, const tn_tensor *const *inputs, int32_t count, int64_t calls,
                 tn_tensor **output)
{
    tn_status status = TN_OK;
    for (int64_t call = 0; call < calls && status == TN_OK; call++) {
        tn_release(*output);
        status = tn_program_run(program, inputs, count, output, 1);
    }
    return status;
}
