#include "binding.h"

static PyObject *add_folder(PyObject *Py_UNUSED(module), PyObject *folder)
{
    PyObject *path = NULL;
    if (!PyUnicode_FSConverter(folder, &path)) {
        return NULL;
    }
    PyObject *result = none_or_error(tn_add_drop_in_folder(PyBytes_AsString(path)));
    Py_DECREF(path);
    return result;
}

static PyMethodDef functions[] = {
    {"add_drop_in_folder", add_folder, METH_O,
     "add_drop_in_folder(folder, /)\n--\n\n"
     "Has every runtime that opens later read the drop-ins in this folder.\n\n"
     "The default runtime opens with the first array, so call this before that."},
    {0},
};

bool add_drop_ins(PyObject *module)
{
    return PyModule_AddFunctions(module, functions) == 0;
}
