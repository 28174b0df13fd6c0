#include "delegate.h"

PyObject *call_python(const char *module, const char *function, PyObject *arguments,
                      PyObject *keywords)
{
    PyObject *imported = arguments ? PyImport_ImportModule(module) : NULL;
    PyObject *callable = imported ? PyObject_GetAttrString(imported, function) : NULL;
    PyObject *result = callable ? PyObject_Call(callable, arguments, keywords) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(imported);
    Py_XDECREF(arguments);
    return result;
}

PyObject *call_python_method(const char *module, const char *function, PyObject *self,
                             PyObject *arguments, PyObject *keywords)
{
    PyObject *first = PyTuple_Pack(1, self);
    PyObject *all = first ? PySequence_Concat(first, arguments) : NULL;
    Py_XDECREF(first);
    return call_python(module, function, all, keywords);
}
