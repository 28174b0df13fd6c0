/* Storage that is the state of a graph which is still being recorded. The thread that declared it
 * must not compute with it eagerly, because the result would be frozen into the graph. */
#ifndef CORE_DECLARATIONS_H
#define CORE_DECLARATIONS_H

#include "runtime/memory/storage.h"

typedef struct declaration declaration;

/* Declares it for this thread. The caller keeps the storage alive. NULL on failure. */
declaration *declaration_begin(storage *state);

/* On any thread. */
void declaration_end(declaration *self);

/* Fails if this thread has declared the storage. Only a device with DEVICE_DECLARED has any. */
tn_status storage_check_undeclared(const storage *self);

#endif
