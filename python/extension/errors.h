/* From a status to an exception. */
#ifndef PYTHON_ERRORS_H
#define PYTHON_ERRORS_H

#include "python_api.h"

/* Raises this thread's last failure, and returns NULL. */
PyObject *raise_last_error(void);

/* None for TN_OK, else raise_last_error(). */
PyObject *none_or_error(tn_status status);

/* Raises a TypeError that says "expected WHAT, got TYPE", and returns NULL. */
PyObject *raise_expected(const char *what, PyObject *got);

/* A string of Tenon's, which may hold a path or a plugin's bytes that are not UTF-8. */
PyObject *text_wrap(const char *text);

/* A message of Tenon's, without its C function, and if `reword` with Python's names in its advice.
 */
PyObject *message_for_python(const char *text, bool reword);

#endif
