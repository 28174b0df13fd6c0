/* DLPack's structs in Python's capsules. Whoever takes a struct renames its capsule. */
#include "binding.h"

static const char VERSIONED[] = "dltensor_versioned", UNVERSIONED[] = "dltensor";

static void delete_struct(void *managed, bool versioned)
{
    if (versioned) {
        ((tn_dl_versioned *)managed)->deleter(managed);
    } else {
        ((tn_dl_unversioned *)managed)->deleter(managed);
    }
}

static void delete_untaken(PyObject *capsule)
{
    bool versioned = PyCapsule_IsValid(capsule, VERSIONED);
    if (versioned || PyCapsule_IsValid(capsule, UNVERSIONED)) {
        delete_struct(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)), versioned);
    }
}

/* With None for a stream, the host waits. */
static void *export_on(const array_object *x, bool versioned, PyObject *stream)
{
    intptr_t number = stream == Py_None ? 0 : PyLong_AsSsize_t(stream);
    if (number == -1 && PyErr_Occurred()) {
        return NULL;
    }
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): DLPack's protocol has a stream as a number */
    void *native = (void *)number;
    void *managed = NULL;
    PyThreadState *state = work_begin(x->traced, x->small);
    if (stream != Py_None) {
        managed = versioned ? (void *)tn_to_dlpack_on_stream(x->tensor, native)
                            : (void *)tn_to_dlpack_unversioned_on_stream(x->tensor, native);
    } else {
        managed = versioned ? (void *)tn_to_dlpack(x->tensor)
                            : (void *)tn_to_dlpack_unversioned(x->tensor);
    }
    work_end(state);
    return managed ? managed : raise_last_error();
}

static PyObject *to_capsule(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    array_object *x = NULL;
    int versioned = 0, copied = 0;
    PyObject *stream = Py_None;
    if (!PyArg_ParseTuple(arguments, "O!pp|O:to_capsule", array_type, &x, &versioned, &copied,
                          &stream) ||
        !trace_read(x)) {
        return NULL;
    }
    void *managed = export_on(x, versioned, stream);
    if (!managed) {
        return NULL;
    }
    if (versioned && copied) {
        ((tn_dl_versioned *)managed)->flags |= TN_DL_FLAG_COPIED;
    }
    PyObject *capsule = PyCapsule_New(managed, versioned ? VERSIONED : UNVERSIONED, delete_untaken);
    if (!capsule) {
        delete_struct(managed, versioned);
    }
    return capsule;
}

static PyObject *take(PyObject *capsule, device_object *device)
{
    bool versioned = PyCapsule_IsValid(capsule, VERSIONED);
    if (!versioned && !PyCapsule_IsValid(capsule, UNVERSIONED)) {
        return raise_expected("a DLPack capsule that nothing has taken yet", capsule);
    }
    void *managed = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    if (PyCapsule_SetName(capsule, versioned ? "used_dltensor_versioned" : "used_dltensor") < 0) {
        return NULL;
    }
    const tn_options *options = TN_OPTIONS(.device = device->handle);
    return array_new_on(versioned ? tn_from_dlpack(managed, options)
                                  : tn_from_dlpack_unversioned(managed, options),
                        device);
}

static PyObject *from_capsule(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                              Py_ssize_t count)
{
    bool read = expect_arguments("from_capsule", count, 2);
    device_object *device = read ? device_from(arguments[1]) : NULL;
    PyObject *result = device ? take(arguments[0], device) : NULL;
    Py_XDECREF((PyObject *)device);
    return result;
}

/* The core has the rule, so this asks it to import an empty tensor. */
static PyObject *can_import(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    device_object *device = NULL;
    tn_dl_unversioned empty = {
        .dl_tensor = {.ndim = 1, .dtype = {1, 8, 1}, .shape = (int64_t[]){0}}};
    if (!PyArg_ParseTuple(arguments, "O!ii:can_import", device_type, &device,
                          &empty.dl_tensor.device_type, &empty.dl_tensor.device_id)) {
        return NULL;
    }
    tn_tensor *tensor = tn_from_dlpack_unversioned((struct DLManagedTensor *)&empty,
                                                   TN_OPTIONS(.device = device->handle));
    tn_release(tensor);
    tn_clear_error();
    return PyBool_FromLong(tensor != NULL);
}

static PyMethodDef functions[] = {
    {"to_capsule", to_capsule, METH_VARARGS,
     "to_capsule(x, versioned, copied, stream=None, /)\n--\n\nA DLPack capsule on the array's "
     "memory."},
    {"from_capsule", METHOD(from_capsule), METH_FASTCALL,
     "from_capsule(capsule, device, /)\n--\n\nAn array on memory that the device holds."},
    {"can_import", can_import, METH_VARARGS,
     "can_import(device, type, id, /)\n--\n\nWhether it can use that DLPack device's memory."},
    {0},
};

bool add_capsules(PyObject *module)
{
    return PyModule_AddFunctions(module, functions) == 0;
}
