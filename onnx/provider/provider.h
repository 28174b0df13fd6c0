/* The provider of one session, with the runtime and the device that its options choose. */
#ifndef ONNX_PROVIDER_PROVIDER_H
#define ONNX_PROVIDER_PROVIDER_H

#include "provider/api.h"

typedef struct provider {
    OrtEp ep; /* first, so that its address is this struct's */
    const OrtApi *api;
    tn_runtime *runtime;
    tn_device *device;
    long release; /* of ONNX Runtime, such as 23 for 1.23.2 */
    bool has_compiled;
} provider;

tn_status provider_create(const OrtApi *api, long release, const OrtSessionOptions *options,
                          OrtEp **result);

void provider_release(OrtEp *ep);

#endif
