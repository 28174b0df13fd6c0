/* The device of calls that name none. */
#ifndef CORE_DEFAULT_RUNTIME_H
#define CORE_DEFAULT_RUNTIME_H

#include <tenon/base.h>

/* The default runtime's chosen device, or NULL with the reason. Takes no lock once it is known. */
tn_device *runtime_default_device(void);

#endif
