/* Calls into the package's Python modules, which are imported when they are first needed. */
#ifndef PYTHON_DELEGATE_H
#define PYTHON_DELEGATE_H

#include "python_api.h"

/* Calls a function of a module such as "tenon._indexing". It takes the tuple `arguments` over, and
 * fails if that is NULL. `keywords` is borrowed, and may be NULL. */
PyObject *call_python(const char *module, const char *function, PyObject *arguments,
                      PyObject *keywords);

/* Calls a function of that module as a method of `self`. `arguments` is borrowed. */
PyObject *call_python_method(const char *module, const char *function, PyObject *self,
                             PyObject *arguments, PyObject *keywords);

#endif
