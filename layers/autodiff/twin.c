/* Between a device and the twin on which ops are recorded. */
#include "runtime/device/twin.h"
#include "layers.h"

#include <tenon/autodiff.h>

tn_device *tn_device_autodiff(tn_device *device)
{
    return device ? device_twin(device, LAYER_AUTODIFF) : null_handle_null(__func__);
}

tn_device *tn_device_plain(tn_device *device)
{
    return device ? device->plain : null_handle_null(__func__);
}
