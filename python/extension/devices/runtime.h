/* tenon.Runtime, and the default one. */
#ifndef PYTHON_RUNTIME_H
#define PYTHON_RUNTIME_H

#include "python_api.h"

/* A new reference to the runtime's one object, which is made if there is none. */
PyObject *runtime_wrap(tn_runtime *runtime);

/* The default runtime's Device for a str, or with None the one that its config chooses. */
PyObject *default_runtime_device(PyObject *spec);

#endif
