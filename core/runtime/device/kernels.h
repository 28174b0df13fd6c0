/* A device's kernels, and running one. */
#ifndef CORE_KERNELS_H
#define CORE_KERNELS_H

#include "runtime/memory/storage.h"

#include <tenon/kernel.h>

typedef struct kernel {
    tn_kernel_fn function;
    const void *data;
    uint32_t flags;
    tn_dtype_set dtypes, to_dtypes;
    struct kernel *next; /* of the same op, in the plugin's order */
    /* The plugin's own function and data, while a guard stands in for them. */
    tn_kernel_fn unguarded;
    const void *unguarded_data;
} kernel;

typedef struct kernel_table {
    const kernel *first[TN_OP_COUNT][TN_DTYPE_COUNT];
    kernel *by_op[TN_OP_COUNT];
    bool open;        /* only while the plugin lists its kernels */
    tn_status defect; /* of a kernel that was refused, even if the plugin went on */
} kernel_table;

void kernel_table_clear(kernel_table *table);

/* The first kernel from `from` on that takes `dtype` and, if it is a cast, gives `to`. */
const kernel *kernel_match(const kernel *from, tn_dtype dtype, tn_dtype to);

/* Attributes for a call that has none. */
extern const tn_attrs no_attrs;

/* A call, with what the core needs beside it. The caller sets the op, the attributes and the
 * operands. */
typedef struct kernel_call {
    tn_call call;
    tn_device *device;
    storage *scratch;
} kernel_call;

/* TN_OK, TN_DECLINED or a failure. The caller has made sure that the device is not lost. */
tn_status kernel_run(tn_device *device, const kernel *chosen, kernel_call *frame);

#endif
