/* The kernels that a plugin lists for one device. */
#ifndef CORE_KERNEL_TABLE_H
#define CORE_KERNEL_TABLE_H

#include <tenon/kernel.h>

typedef struct kernel {
    tn_kernel_fn function;
    const void *data;
    uint32_t flags, abi_minor;
    tn_dtype_set dtypes, to_dtypes;
    tn_precision precision;
    bool is_graph;       /* it is not the plugin's, and runs the call as a graph of one node */
    struct kernel *next; /* of the same op, in the plugin's order */
    /* The plugin's own function and data, while a guard stands in for them. */
    tn_kernel_fn unguarded;
    const void *unguarded_data;
    /* The same, for a kernel whose calls are counted because it is not strict. */
    tn_kernel_fn uncounted;
    const void *uncounted_data;
} kernel;

typedef struct kernel_table {
    const kernel *first[TN_OP_COUNT][TN_DTYPE_COUNT];
    kernel *by_op[TN_OP_COUNT];
    tn_precision allowed, wanted; /* by the config, and by the plugin's loosest kernel */
    bool open;                    /* only while the plugin lists its kernels */
    tn_status defect;             /* of a kernel that was refused, even if the plugin went on */
} kernel_table;

/* Checks a kernel of a plugin that was built for `plugin_abi`, and adds it after those of its op,
 * unless it needs a precision level that is not allowed. */
tn_status kernel_table_add(kernel_table *table, const tn_kernel *offered, uint32_t plugin_abi);

/* Adds a copy of a kernel that needs no check. */
tn_status kernel_table_append(kernel_table *table, tn_op op, const kernel *fields);

/* Keeps every kernel from calls whose result the device cannot store. */
void kernel_table_limit_results(kernel_table *table, tn_dtype_set stored);

void kernel_table_clear(kernel_table *table);

/* The first kernel from `from` on that takes `dtype` and, if it is a cast, gives `to`. */
const kernel *kernel_match(const kernel *from, tn_dtype dtype, tn_dtype to);

/* Refuses a whole ABI version in a field `abi_minor`, where it would claim every later op. */
tn_status abi_minor_check(uint32_t abi_minor, const char *whose);

#endif
