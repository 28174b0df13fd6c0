/* Any spec is either an error, or gives a device that it names. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *spec = strndup((const char *)data, size);
    insist(spec);
    tn_device *device = tn_runtime_device(mock_runtime(), spec);
    if (device) {
        char index = tn_device_name(device)[2];
        insist(strpbrk(spec, "mM") || strcasestr(spec, "auto"));
        insist(index == '0' || strchr(spec, index));
    } else {
        insist(tn_last_status() == TN_ERR_CONFIG || tn_last_status() == TN_ERR_NO_DEVICE);
    }
    free(spec);
    return 0;
}
