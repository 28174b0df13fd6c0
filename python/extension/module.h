/* The parts of the module. Each adds its own types and functions. */
#ifndef PYTHON_MODULE_H
#define PYTHON_MODULE_H

#include "python_api.h"

/* Makes a type, and adds it to the module under the last part of its name. */
PyTypeObject *add_type(PyObject *module, PyType_Spec *spec);

/* The last step of a tp_dealloc. */
void free_object(PyObject *self);

bool add_array(PyObject *module);
bool add_autodiff(PyObject *module);
bool add_buffers(PyObject *module);
bool add_call_key(PyObject *module);
bool add_capsules(PyObject *module);
bool add_communicators(PyObject *module);
bool add_devices(PyObject *module);
bool add_drop_ins(PyObject *module);
bool add_dtypes(PyObject *module);
bool add_elementwise(PyObject *module);
bool add_errors(PyObject *module);
bool add_events(PyObject *module);
bool add_files(PyObject *module);
bool add_graph(PyObject *module);
bool add_nested(PyObject *module);
bool add_onnx(PyObject *module);
bool add_op(PyObject *module);
bool add_pinned_buffers(PyObject *module);
bool add_promotion(PyObject *module);
bool add_quantize(PyObject *module);
bool add_runtimes(PyObject *module);
bool add_staleness(PyObject *module);
bool add_streams(PyObject *module);
bool add_tracer(PyObject *module);

#endif
