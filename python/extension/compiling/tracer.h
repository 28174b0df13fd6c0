/* While tenon.compile traces a function, each of the thread's ops goes through a Tracer of
 * tenon._tracing, which decides what arrays it runs on. So whatever computes with an array, makes a
 * view of one, writes to one or reads its values must call one of these. */
#ifndef PYTHON_TRACER_H
#define PYTHON_TRACER_H

#include "ops/apply.h"

extern int tracing_threads;
bool this_thread_traces(void);

static inline bool is_tracing(void)
{
    return __builtin_expect(tracing_threads > 0, 0) && this_thread_traces();
}

/* Each of these has the tracer make the same call again, during which nothing is tracing. */
PyObject *trace_unary(const unary_function *function, PyObject *x);
PyObject *trace_binary(const binary_function *function, PyObject *a, PyObject *b, bool in_place);

/* The same for a function of a module. `how` names the tracer's method: "compute", "write",
 * "op", "collective" or "barrier". It takes the tuple `arguments` over, and fails if that is NULL.
 */
PyObject *trace_call(const char *how, const char *module, const char *function,
                     PyObject *arguments);

/* The same for a function of this module, with the arguments of METH_FASTCALL. */
PyObject *trace_fast_call(const char *how, const char *function, PyObject *const *arguments,
                          Py_ssize_t count, PyObject *names);

/* These do nothing unless the thread is tracing. The first comes before an array's values are
 * read. The second takes over a new array or NULL, and gives it back; `source` is the buffer that
 * it came from, or None. The third refuses what no program could repeat. */
bool trace_read(array_object *x);
PyObject *trace_made(PyObject *array, PyObject *source);
bool refuse_in_trace(const char *what);

#endif
