/* What the files for graphs, files and models share.
 *
 * Python holds each C object in a capsule, which frees it. A call borrows the capsule from its
 * caller, so nothing is freed while it is in use, whichever thread closes it.
 */
#ifndef PYTHON_HANDLES_H
#define PYTHON_HANDLES_H

#include "binding.h"

/* Converters for the "O&" of PyArg_ParseTuple. A text is a str without NULs, in which a surrogate
 * stands for a byte that is not UTF-8; it becomes new bytes, which the caller releases. */
int convert_tensor(PyObject *object, void *tensor);
int convert_shape(PyObject *object, void *shape);
int convert_dtype(PyObject *object, void *dtype);
int convert_graph(PyObject *object, void *graph); /* in graph.c */
int convert_text(PyObject *object, void *bytes);

/* The reverse of convert_text. */
PyObject *name_wrap(const char *text);

/* None for TN_DTYPE_NONE. */
PyObject *dtype_or_none(tn_dtype dtype);

/* Tensors from a tuple of arrays, or room for them. */
enum { FEW_TENSORS = 16 };
typedef struct tensor_list {
    int32_t count;
    tn_tensor **items, *few[FEW_TENSORS];
} tensor_list;

/* After either, whether it failed or not, the caller calls tensor_list_free. */
bool tensor_list_reserve(tensor_list *self, Py_ssize_t count);
bool tensor_list_borrow(tensor_list *self, PyObject *tuple);
void tensor_list_free(tensor_list *self);

/* A tuple of arrays, which take the handles over. A NULL handle becomes None. */
PyObject *tensor_list_wrap(const tensor_list *self);

/* A new tuple of bytes, from a tuple of texts. */
PyObject *texts_encode(PyObject *tuple);

/* Pairs the items of two tuples, of bytes and of arrays. The caller calls PyMem_Free on it. */
struct tn_named_tensor *named_tensors_new(PyObject *names, PyObject *arrays, int32_t *count);

/* A list of what `item` gives for each index. */
PyObject *list_of(int64_t count, PyObject *(*item)(const void *source, int64_t index),
                  const void *source);

#endif
