#include "module.h"

static bool (*const parts[])(PyObject *module) = {
    add_errors,    add_dtypes,   add_runtimes,       add_devices,       add_array,
    add_buffers,   add_capsules, add_elementwise,    add_nested,        add_op,
    add_promotion, add_autodiff, add_call_key,       add_files,         add_graph,
    add_onnx,      add_quantize, add_staleness,      add_tracer,        add_drop_ins,
    add_streams,   add_events,   add_pinned_buffers, add_communicators, NULL, /* ends the list */
};

PyTypeObject *add_type(PyObject *module, PyType_Spec *spec)
{
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    if (type && PyModule_AddType(module, type) < 0) {
        Py_CLEAR(type);
    }
    return type;
}

void free_object(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

/* With a size of -1, Python answers a second import with a copy of this module's dictionary. */
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tenon._core",
                                 .m_doc = "Tenon's C API, for the package tenon.", .m_size = -1};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (!module) {
        return NULL;
    }
    bool added = PyModule_AddStringConstant(module, "version", tn_version()) == 0;
    for (size_t i = 0; added && parts[i]; i++) {
        added = parts[i](module);
    }
    if (!added) {
        Py_CLEAR(module);
    }
    return module;
}
