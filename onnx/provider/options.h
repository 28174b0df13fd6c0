/* The provider's options, which name Tenon's config file and override its keys. */
#ifndef ONNX_PROVIDER_OPTIONS_H
#define ONNX_PROVIDER_OPTIONS_H

#include "provider/api.h"

/* The caller releases the result. */
tn_runtime *open_session_runtime(const OrtApi *api, const OrtSessionOptions *options);

#endif
