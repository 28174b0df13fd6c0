/* Tenon's timed loops. They are in C so that ctypes costs once for a loop, not once for each call.
 */
#include <tenon/tenon.h>

TN_API tn_status repeat(const tn_invocation *invocation, int64_t calls);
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
