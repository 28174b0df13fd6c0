#include "instance.h"

#include <oneapi/dnnl/dnnl_debug.h>

const tn_host *onednn_host;

tn_status onednn_status(dnnl_status_t status, const char *action)
{
    if (status == dnnl_success) {
        return TN_OK;
    }
    if (status == dnnl_out_of_memory) {
        return onednn_host->fail(TN_ERR_OUT_OF_MEMORY, "oneDNN has no memory left to %s", action);
    }
    return onednn_host->fail(TN_ERR_PLUGIN,
                             "oneDNN could not %s (%s); ONEDNN_VERBOSE=error makes it say why",
                             action, dnnl_status2str(status));
}
