#include "binding.h"

static PyObject *base_error, *errors[TN_ERR_PEER + 1];

PyObject *text_wrap(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

PyObject *raise_last_error(void)
{
    size_t status = tn_last_status();
    bool known = status < sizeof errors / sizeof(PyObject *) && errors[status];
    /* These quote the user's paths and names, which must stay as they are. */
    bool quotes = status == TN_ERR_IO || status == TN_ERR_FORMAT || status == TN_ERR_CONFIG;
    PyObject *message = message_for_python(tn_last_error(), !quotes);
    tn_clear_error();
    if (message) {
        PyErr_SetObject(known ? errors[status] : base_error, message);
        Py_DECREF(message);
    }
    return NULL;
}

PyObject *none_or_error(tn_status status)
{
    return status == TN_OK ? Py_NewRef(Py_None) : raise_last_error();
}

PyObject *raise_expected(const char *what, PyObject *got)
{
    PyObject *name = PyType_GetName(Py_TYPE(got));
    if (name) {
        PyErr_Format(PyExc_TypeError, "expected %s, got %U", what, name);
        Py_DECREF(name);
    }
    return NULL;
}

/* Takes `bases` over. */
static PyObject *add_error(PyObject *module, const char *name, PyObject *bases, const char *status)
{
    PyObject *attributes = bases ? Py_BuildValue("{ss}", "status", status) : NULL;
    PyObject *error = attributes ? PyErr_NewException(name, bases, attributes) : NULL;
    if (error && PyModule_AddType(module, (PyTypeObject *)error) < 0) {
        Py_CLEAR(error);
    }
    Py_XDECREF(attributes);
    Py_XDECREF(bases);
    return error;
}

bool add_errors(PyObject *module)
{
    const struct {
        tn_status status;
        const char *name;
        PyObject *builtin;
    } rows[] = {
        {TN_ERR_INVALID_ARGUMENT, "tenon.InvalidArgumentError", PyExc_ValueError},
        {TN_ERR_KIND_MISMATCH, "tenon.KindMismatchError", PyExc_TypeError},
        {TN_ERR_BACKEND_MISMATCH, "tenon.BackendMismatchError", PyExc_ValueError},
        {TN_ERR_DEVICE_MISMATCH, "tenon.DeviceMismatchError", PyExc_ValueError},
        {TN_ERR_DTYPE_MISMATCH, "tenon.DTypeMismatchError", PyExc_TypeError},
        {TN_ERR_UNSUPPORTED_DTYPE, "tenon.UnsupportedDTypeError", PyExc_TypeError},
        {TN_ERR_UNSUPPORTED_OP, "tenon.UnsupportedOpError", PyExc_NotImplementedError},
        {TN_ERR_SHAPE, "tenon.ShapeError", PyExc_ValueError},
        {TN_ERR_INDEX, "tenon.OutOfRangeError", PyExc_IndexError},
        {TN_ERR_PHANTOM, "tenon.PhantomError", PyExc_RuntimeError},
        {TN_ERR_READ_ONLY, "tenon.ReadOnlyError", PyExc_ValueError},
        {TN_ERR_OUT_OF_MEMORY, "tenon.OutOfMemoryError", PyExc_MemoryError},
        {TN_ERR_CONFIG, "tenon.ConfigError", PyExc_ValueError},
        {TN_ERR_PLUGIN, "tenon.PluginError", PyExc_RuntimeError},
        {TN_ERR_NO_DEVICE, "tenon.NoDeviceError", PyExc_RuntimeError},
        {TN_ERR_DEVICE_LOST, "tenon.DeviceLostError", PyExc_RuntimeError},
        {TN_ERR_IO, "tenon.FileError", PyExc_OSError},
        {TN_ERR_FORMAT, "tenon.FormatError", PyExc_ValueError},
        {TN_ERR_PEER, "tenon.PeerError", PyExc_RuntimeError},
    };
    base_error = add_error(module, "tenon.Error", Py_NewRef(PyExc_Exception), "");
    for (size_t i = 0; base_error && i < sizeof rows / sizeof *rows; i++) {
        PyObject *bases = PyTuple_Pack(2, base_error, rows[i].builtin);
        tn_status status = rows[i].status;
        errors[status] = add_error(module, rows[i].name, bases, tn_status_name(status));
        if (!errors[status]) {
            return false;
        }
    }
    return base_error;
}
