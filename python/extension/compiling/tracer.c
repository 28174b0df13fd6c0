#include "compiling/tracer.h"
#include "binding.h"
#include "ops/promote.h"

int tracing_threads;
static _Thread_local PyObject *tracer; /* borrowed */

bool this_thread_traces(void)
{
    return tracer;
}

/* Calls a method of the tracer, and takes the tuple `arguments` over. */
static PyObject *tell(const char *method, PyObject *arguments)
{
    PyObject *own = tracer;
    tracer = NULL;
    PyObject *callable = arguments ? PyObject_GetAttrString(own, method) : NULL;
    PyObject *result = callable ? PyObject_Call(callable, arguments, NULL) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(arguments);
    tracer = own;
    return result;
}

/* Takes all three objects over. */
static PyObject *hand_over(const char *how, PyObject *function, PyObject *arguments,
                           PyObject *keywords)
{
    return tell(how, Py_BuildValue("NNN", function, arguments, keywords));
}

static PyObject *again_unary(PyObject *function, PyObject *x)
{
    return apply_unary(PyCapsule_GetPointer(function, NULL), x);
}

static PyObject *again_binary(PyObject *function, PyObject *const *operands, Py_ssize_t count)
{
    return expect_arguments("operator", count, 2)
               ? apply_operator(PyCapsule_GetPointer(function, NULL), operands[0], operands[1])
               : NULL;
}

static PyObject *again_in_place(PyObject *function, PyObject *const *operands, Py_ssize_t count)
{
    return expect_arguments("operator", count, 2) && array_from(operands[0])
               ? apply_in_place(PyCapsule_GetPointer(function, NULL), operands[0], operands[1])
               : NULL;
}

static PyObject *callable_of(PyMethodDef *definition, const void *function)
{
    PyObject *capsule = PyCapsule_New((void *)function, NULL, NULL);
    PyObject *callable = capsule ? PyCFunction_New(definition, capsule) : NULL;
    Py_XDECREF(capsule);
    return callable;
}

PyObject *trace_unary(const unary_function *function, PyObject *x)
{
    static PyMethodDef again = {"operator", again_unary, METH_O, NULL};
    return hand_over("compute", callable_of(&again, function), PyTuple_Pack(1, x), PyDict_New());
}

PyObject *trace_binary(const binary_function *function, PyObject *a, PyObject *b, bool in_place)
{
    static PyMethodDef again[] = {{"operator", METHOD(again_binary), METH_FASTCALL, NULL},
                                  {"operator", METHOD(again_in_place), METH_FASTCALL, NULL}};
    /* One of NumPy's is converted first, so that the tracer sees that too. */
    PyObject *objects[2] = {a, b};
    PyObject *other = convert_other(objects);
    if (!other || other == Py_NotImplemented) {
        return other;
    }
    PyObject *operands = PyTuple_Pack(2, objects[0], objects[1]);
    Py_DECREF(other);
    return hand_over(in_place ? "write" : "compute", callable_of(&again[in_place], function),
                     operands, PyDict_New());
}

static PyObject *function_of(const char *module, const char *name)
{
    PyObject *imported = PyImport_ImportModule(module);
    PyObject *function = imported ? PyObject_GetAttrString(imported, name) : NULL;
    Py_XDECREF(imported);
    return function;
}

PyObject *trace_call(const char *how, const char *module, const char *function, PyObject *arguments)
{
    return arguments ? hand_over(how, function_of(module, function), arguments, PyDict_New())
                     : NULL;
}

PyObject *trace_fast_call(const char *how, const char *function, PyObject *const *arguments,
                          Py_ssize_t count, PyObject *names)
{
    PyObject *positional = PyTuple_New(count);
    PyObject *keywords = positional ? PyDict_New() : NULL;
    for (Py_ssize_t i = 0; keywords && i < count; i++) {
        PyTuple_SetItem(positional, i, Py_NewRef(arguments[i]));
    }
    for (Py_ssize_t i = 0; keywords && names && i < PyTuple_Size(names); i++) {
        if (PyDict_SetItem(keywords, PyTuple_GetItem(names, i), arguments[count + i]) < 0) {
            Py_CLEAR(keywords);
        }
    }
    if (!keywords) {
        Py_XDECREF(positional);
        return NULL;
    }
    return hand_over(how, function_of("tenon._core", function), positional, keywords);
}

bool trace_read(array_object *x)
{
    if (!is_tracing()) {
        return true;
    }
    PyObject *done = tell("read", PyTuple_Pack(1, x));
    Py_XDECREF(done);
    return done;
}

PyObject *trace_made(PyObject *array, PyObject *source)
{
    if (array && is_tracing() && is_array(array)) {
        PyObject *done = tell("made", PyTuple_Pack(2, array, source));
        if (!done) {
            Py_CLEAR(array);
        }
        Py_XDECREF(done);
    }
    return array;
}

bool refuse_in_trace(const char *what)
{
    if (!is_tracing()) {
        return false;
    }
    tn_set_error(TN_ERR_INVALID_ARGUMENT,
                 "a compiled function cannot %s, since its program could not repeat that; do it "
                 "before or after the call",
                 what);
    raise_last_error();
    return true;
}

static PyObject *call_traced(PyObject *Py_UNUSED(module), PyObject *given)
{
    PyObject *own = NULL;
    PyObject *function = NULL;
    PyObject *arguments = NULL;
    PyObject *keywords = NULL;
    if (!PyArg_ParseTuple(given, "OOO!O!", &own, &function, &PyTuple_Type, &arguments, &PyDict_Type,
                          &keywords)) {
        return NULL;
    }
    PyObject *outer = tracer;
    tracer = own;
    tracing_threads++;
    PyObject *result = PyObject_Call(function, arguments, keywords);
    tracing_threads--;
    tracer = outer;
    return result;
}

bool add_tracer(PyObject *module)
{
    static PyMethodDef functions[] = {{"call_traced", call_traced, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
