/* Where tracking begins and ends, and the backward pass. Python never sees a device's twin. */
#include "handles.h"

static PyObject *track(PyObject *Py_UNUSED(module), PyObject *array)
{
    if (is_tracing()) { /* a leaf needs a stand-in, as the target of a write does */
        return trace_fast_call("write", "track", &array, 1, NULL);
    }
    const tn_tensor *x = tensor_of(array);
    if (!x) {
        return NULL;
    }
    tn_tensor *on_twin = tn_to_device(x, tn_device_autodiff(tn_tensor_device(x)));
    PyObject *leaf = array_new(tn_require_grad(on_twin));
    tn_release(on_twin);
    return leaf;
}

static PyObject *untrack(PyObject *Py_UNUSED(module), PyObject *array)
{
    if (is_tracing()) {
        return trace_fast_call("compute", "untrack", &array, 1, NULL);
    }
    const tn_tensor *x = tensor_of(array);
    return x ? array_new(tn_to_device(x, tn_device_plain(tn_tensor_device(x)))) : NULL;
}

/* Replaces each leaf by its gradient, or by NULL if the loss does not depend on it. */
static PyObject *collect(const tn_gradients *found, tensor_list *leaves)
{
    for (int32_t i = 0; i < leaves->count; i++) {
        leaves->items[i] = tn_grad(found, leaves->items[i]);
        if (!leaves->items[i] && tn_last_status() != TN_ERR_INVALID_ARGUMENT) {
            raise_last_error();
            while (i-- > 0) {
                tn_release(leaves->items[i]);
            }
            return NULL;
        }
    }
    tn_clear_error();
    return tensor_list_wrap(leaves);
}

static PyObject *walk_back(const tn_tensor *loss, tensor_list *leaves)
{
    PyThreadState *thread = work_begin(tn_tensor_is_traced(loss), false);
    tn_gradients *found = tn_backward(loss);
    work_end(thread);
    PyObject *result = found ? collect(found, leaves) : raise_last_error();
    tn_gradients_release(found);
    return result;
}

static PyObject *gradients(PyObject *Py_UNUSED(module), PyObject *args)
{
    tn_tensor *loss = NULL;
    PyObject *sequence = NULL;
    if (!PyArg_ParseTuple(args, "O&O", convert_tensor, &loss, &sequence)) {
        return NULL;
    }
    PyObject *arrays = PySequence_Tuple(sequence);
    if (!arrays) {
        return NULL;
    }
    tensor_list leaves;
    PyObject *result = tensor_list_borrow(&leaves, arrays) ? walk_back(loss, &leaves) : NULL;
    tensor_list_free(&leaves);
    Py_DECREF(arrays);
    return result;
}

bool add_autodiff(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"track", track, METH_O, NULL},
        {"untrack", untrack, METH_O, NULL},
        {"gradients", gradients, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
