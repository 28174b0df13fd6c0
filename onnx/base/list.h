/* An array that grows. */
#ifndef ONNX_BASE_LIST_H
#define ONNX_BASE_LIST_H

#include <tenon/base.h>

/* Start with {0}, and free `items`. */
typedef struct list {
    void *items;
    size_t count, capacity;
} list;

/* Copies an item to the end. False after recording TN_ERR_OUT_OF_MEMORY. */
bool list_append(list *to, const void *item, size_t size);

#endif
