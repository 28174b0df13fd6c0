/* libtenon-io. Whatever reads or writes a file does so without the GIL. */
#include "handles.h"

#include <tenon/io.h>

static const char FILE_HANDLE[] = "tenon.File";

static void close_file(PyObject *capsule)
{
    tn_file_close(PyCapsule_GetPointer(capsule, FILE_HANDLE));
}

static int convert_file(PyObject *object, void *file)
{
    return (*(tn_file **)file = PyCapsule_GetPointer(object, FILE_HANDLE)) != NULL;
}

static PyObject *file_open(PyObject *Py_UNUSED(module), PyObject *object)
{
    PyObject *path = NULL;
    if (!PyUnicode_FSConverter(object, (void *)&path)) {
        return NULL;
    }
    const char *name = PyBytes_AsString(path);
    PyThreadState *thread = PyEval_SaveThread();
    tn_file *file = tn_file_open(name);
    PyEval_RestoreThread(thread);
    PyObject *capsule = file ? PyCapsule_New(file, FILE_HANDLE, close_file) : raise_last_error();
    if (!capsule) {
        tn_file_close(file);
    }
    Py_DECREF(path);
    return capsule;
}

static PyObject *file_format(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    tn_file *file = NULL;
    if (!convert_file(capsule, (void *)&file)) {
        return NULL;
    }
    switch (tn_file_format(file)) {
    case TN_FORMAT_NPY:
        return name_wrap("npy");
    case TN_FORMAT_NPZ:
        return name_wrap("npz");
    case TN_FORMAT_SAFETENSORS:
        return name_wrap("safetensors");
    case TN_FORMAT_GGUF:
        return name_wrap("gguf");
    case TN_FORMAT_NONE:
        break;
    }
    return name_wrap("unknown");
}

static PyObject *dim_at(const void *dims, int64_t index)
{
    return PyLong_FromLongLong(((const int64_t *)dims)[index]);
}

static PyObject *entry_at(const void *file, int64_t index)
{
    tn_file_entry entry = {.size = sizeof entry};
    if (tn_file_entry_at(file, index, &entry) != TN_OK) {
        return raise_last_error();
    }
    PyObject *how =
        entry.dtype == TN_QFLOAT
            ? Py_BuildValue("siLiN", tn_scheme_name(entry.scheme), entry.axis,
                            (long long)entry.block, entry.bits, dtype_or_none(entry.scale_dtype))
            : Py_NewRef(Py_None);
    return Py_BuildValue("NNNNKNN", name_wrap(entry.name), dtype_or_none(entry.dtype),
                         name_wrap(entry.stored_dtype), list_of(entry.rank, dim_at, entry.dims),
                         (unsigned long long)entry.bytes, how,
                         PyUnicode_DecodeFSDefault(entry.path));
}

static PyObject *file_entries(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    tn_file *file = NULL;
    return convert_file(capsule, (void *)&file) ? list_of(tn_file_entry_count(file), entry_at, file)
                                                : NULL;
}

static PyObject *pair_at(const void *file, int64_t index)
{
    tn_metadata pair = tn_file_metadata_at(file, index);
    return pair.key && pair.value ? Py_BuildValue("NN", name_wrap(pair.key), name_wrap(pair.value))
                                  : raise_last_error();
}

static PyObject *file_metadata(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    tn_file *file = NULL;
    return convert_file(capsule, (void *)&file)
               ? list_of(tn_file_metadata_count(file), pair_at, file)
               : NULL;
}

static PyObject *string_at(const void *source, int64_t index)
{
    const tn_metadata_array *array = source;
    return PyUnicode_DecodeUTF8(array->strings[index], (Py_ssize_t)array->lengths[index],
                                "surrogateescape");
}

/* A list of strings, or the name of a dtype and the bytes of its numbers. */
static PyObject *file_metadata_array(PyObject *Py_UNUSED(module), PyObject *args)
{
    tn_file *file = NULL;
    PyObject *key = NULL;
    tn_metadata_array array = {.size = sizeof array};
    if (!PyArg_ParseTuple(args, "O&O&", convert_file, &file, convert_text, &key)) {
        return NULL;
    }
    const char *name = PyBytes_AsString(key);
    PyThreadState *thread = PyEval_SaveThread();
    tn_status status = tn_file_metadata_array(file, name, &array);
    PyEval_RestoreThread(thread);
    Py_DECREF(key);
    if (status != TN_OK || array.count < 0) {
        return none_or_error(status);
    }
    if (array.dtype == TN_DTYPE_NONE) {
        return list_of(array.count, string_at, &array);
    }
    Py_ssize_t bytes = (Py_ssize_t)tn_dtype_bytes(array.dtype, array.count);
    return Py_BuildValue("sN", tn_dtype_name(array.dtype),
                         PyBytes_FromStringAndSize(array.numbers, bytes));
}

static PyObject *file_read(PyObject *Py_UNUSED(module), PyObject *args)
{
    tn_file *file = NULL;
    PyObject *key = NULL;
    PyObject *spec = NULL;
    PyObject *wanted = NULL;
    int copies = 0;
    tn_dtype dtype = TN_DTYPE_NONE;
    if (!PyArg_ParseTuple(args, "O&O&OOp", convert_file, &file, convert_text, &key, &spec, &wanted,
                          &copies)) {
        return NULL;
    }
    PyObject *result = NULL;
    device_object *device =
        wanted == Py_None || dtype_from(wanted, &dtype) ? device_from(spec) : NULL;
    if (device) {
        const char *name = PyBytes_AsString(key);
        const tn_options *options = TN_OPTIONS(.device = device->handle, .dtype = dtype);
        PyThreadState *thread = PyEval_SaveThread();
        tn_tensor *x = (copies ? tn_file_copy : tn_file_tensor)(file, name, options);
        PyEval_RestoreThread(thread);
        result = array_new(x);
        Py_DECREF((PyObject *)device);
    }
    Py_DECREF(key);
    return result;
}

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *path = NULL;
    PyObject *spec = NULL;
    if (!PyArg_ParseTuple(args, "O&O", PyUnicode_FSConverter, &path, &spec)) {
        return NULL;
    }
    PyObject *result = NULL;
    device_object *device = device_from(spec);
    if (device) {
        const char *name = PyBytes_AsString(path);
        PyThreadState *thread = PyEval_SaveThread();
        tn_tensor *x = tn_load(name, TN_OPTIONS(.device = device->handle));
        PyEval_RestoreThread(thread);
        result = array_new(x);
        Py_DECREF((PyObject *)device);
    }
    Py_DECREF(path);
    return result;
}

static PyObject *save(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *path = NULL;
    tn_tensor *x = NULL;
    if (refuse_in_trace("save a file") ||
        !PyArg_ParseTuple(args, "O&O&", PyUnicode_FSConverter, &path, convert_tensor, &x)) {
        return NULL;
    }
    const char *name = PyBytes_AsString(path);
    PyThreadState *thread = PyEval_SaveThread();
    tn_status status = tn_save(name, x);
    PyEval_RestoreThread(thread);
    Py_DECREF(path);
    return none_or_error(status);
}

/* `texts` are bytes: a key, its value, the next key, and so on. */
static PyObject *save_named(const char *path, const tn_named_tensor *named, int32_t count,
                            PyObject *texts)
{
    Py_ssize_t pair_count = PyTuple_Size(texts) / 2;
    tn_metadata *pairs = PyMem_Calloc((size_t)pair_count + 1, sizeof *pairs);
    if (!pairs) {
        return PyErr_NoMemory();
    }
    for (Py_ssize_t i = 0; i < pair_count; i++) {
        pairs[i] = (tn_metadata){PyBytes_AsString(PyTuple_GetItem(texts, 2 * i)),
                                 PyBytes_AsString(PyTuple_GetItem(texts, 2 * i + 1))};
    }
    PyThreadState *thread = PyEval_SaveThread();
    tn_status status = tn_save_safetensors(path, named, count, pairs, pair_count);
    PyEval_RestoreThread(thread);
    PyMem_Free(pairs);
    return none_or_error(status);
}

static PyObject *save_safetensors(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *path = NULL;
    PyObject *keys = NULL;
    PyObject *arrays = NULL;
    PyObject *metadata = NULL;
    if (refuse_in_trace("save a file") ||
        !PyArg_ParseTuple(args, "O&O!OO!", PyUnicode_FSConverter, &path, &PyTuple_Type, &keys,
                          &arrays, &PyTuple_Type, &metadata)) {
        return NULL;
    }
    int32_t count = 0;
    PyObject *names = texts_encode(keys);
    PyObject *texts = names ? texts_encode(metadata) : NULL;
    tn_named_tensor *named = texts ? named_tensors_new(names, arrays, &count) : NULL;
    PyObject *result = named ? save_named(PyBytes_AsString(path), named, count, texts) : NULL;
    PyMem_Free(named);
    Py_XDECREF(texts);
    Py_XDECREF(names);
    Py_DECREF(path);
    return result;
}

bool add_files(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"file_open", file_open, METH_O, NULL},
        {"file_format", file_format, METH_O, NULL},
        {"file_entries", file_entries, METH_O, NULL},
        {"file_metadata", file_metadata, METH_O, NULL},
        {"file_metadata_array", file_metadata_array, METH_VARARGS, NULL},
        {"file_read", file_read, METH_VARARGS, NULL},
        {"load", load, METH_VARARGS, NULL},
        {"save", save, METH_VARARGS, NULL},
        {"save_safetensors", save_safetensors, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
