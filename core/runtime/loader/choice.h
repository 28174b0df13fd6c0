/* Finding the backends and devices that the config names. */
#ifndef CORE_CHOICE_H
#define CORE_CHOICE_H

#include <tenon/base.h>

/* NULL, and no error, if the config has no such backend. */
tn_backend *runtime_find_backend(tn_runtime *runtime, const char *name);

/* The first device of the backend that the key `host` names, or NULL with the reason. */
tn_device *runtime_host_device(tn_runtime *runtime);

#endif
