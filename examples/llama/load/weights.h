/* Which tensors a model has, and what each format calls them. */
#ifndef LLAMA_WEIGHTS_H
#define LLAMA_WEIGHTS_H

#include "config.h"
#include "tensors.h"

/* Reads them all into the caller's scope. The source keeps a failure. */
void weights_read(model *self, const layout *tensors, source *from);

#endif
