/* Tenon's timed loop. It is in C so that ctypes costs once for the loop, not once for each call. */
#include <tenon/tenon.h>

TN_API tn_status repeat(const tn_invocation *invocation, int64_t calls);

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
