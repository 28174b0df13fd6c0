#include "runtime/device/kernel_table.h"
#include "base/op_table.h"
#include "base/sized.h"
#include "base/types/dtype.h"
#include "runtime/device/precision.h"

#include <stdlib.h>
#include <tenon/plugin.h>

tn_status abi_minor_check(uint32_t abi_minor, const char *whose)
{
    return TN_ABI_MAJOR(abi_minor) == 0
               ? TN_OK
               : fail(TN_ERR_PLUGIN,
                      "%s has the abi_minor %u; expected a minor version alone, such as %u, and "
                      "not TN_ABI_VERSION",
                      whose, abi_minor, TN_ABI_MINOR(TN_ABI_VERSION));
}

tn_status kernel_table_add(kernel_table *table, const tn_kernel *offered, uint32_t plugin_abi)
{
    if (!offered || !TN_HAS_FIELD(offered, tn_kernel, function)) {
        return fail(TN_ERR_PLUGIN, "expected a kernel with its size set to sizeof(tn_kernel)");
    }
    tn_kernel ours;
    sized_read(&ours, sizeof ours, offered);
    if ((int32_t)ours.op >= TN_OP_COUNT && plugin_abi > TN_ABI_VERSION) {
        return TN_OK;
    }
    if (!op_is_known(ours.op)) {
        return fail(TN_ERR_PLUGIN, "it lists a kernel for the unknown op number %d", (int)ours.op);
    }
    const op_traits *op = &op_table[ours.op];
    if (!ours.function) {
        return fail(TN_ERR_PLUGIN, "its kernel for %s has a NULL function", op->name);
    }
    TRY(abi_minor_check(ours.abi_minor, "one of its kernels"));
    /* A plugin that lists kernels by family may have been compiled against newer headers. */
    if (ours.abi_minor < op->abi_minor) {
        return TN_OK;
    }
    bool quantized = ours.dtypes == TN_DTYPES_QUANTIZED && op_has(ours.op, OP_QUANTIZED_KERNEL);
    bool paired = quantized || op_has(ours.op, OP_CONVERTS | OP_MIXES);
    if (!ours.dtypes || (paired && !ours.to_dtypes)) {
        return fail(TN_ERR_PLUGIN, "its kernel for %s names no %s", op->name,
                    ours.dtypes ? "to_dtypes" : "dtypes");
    }
    if (op_has(ours.op, OP_NO_KERNEL)) {
        return fail(TN_ERR_PLUGIN, "it lists a kernel for %s, which the core does through assign",
                    op->name);
    }
    if (!precision_is_known(ours.precision)) {
        return plugin_abi > TN_ABI_VERSION
                   ? TN_OK
                   : fail(TN_ERR_PLUGIN, "its kernel for %s needs the unknown precision level %d",
                          op->name, (int)ours.precision);
    }
    table->wanted = precision_looser(table->wanted, ours.precision);
    if (ours.precision > table->allowed) {
        return TN_OK;
    }
    if (op_has(ours.op, OP_TRUTH_KERNEL)) { /* the core turns any dtype into bools for it */
        ours.dtypes = dtype_in(TN_BOOL, ours.dtypes) ? op->dtypes : 0;
    }
    const kernel fields = {.function = ours.function,
                           .data = ours.data,
                           .flags = ours.flags,
                           .abi_minor = ours.abi_minor,
                           .precision = ours.precision,
                           .dtypes =
                               quantized ? ours.dtypes : ours.dtypes & op->dtypes & TN_DTYPES_PLAIN,
                           .to_dtypes = paired ? ours.to_dtypes : UINT64_MAX};
    return kernel_table_append(table, ours.op, &fields);
}

tn_status kernel_table_append(kernel_table *table, tn_op op, const kernel *fields)
{
    kernel *added = malloc(sizeof *added);
    if (!added) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a kernel's record");
    }
    *added = *fields;
    if (added->precision != TN_PRECISION_STRICT) {
        added->uncounted = added->function;
        added->uncounted_data = added->data;
        added->function = precision_run_counted;
        added->data = added;
    }
    kernel **end = &table->by_op[op];
    while (*end) {
        end = &(*end)->next;
    }
    *end = added;
    for (tn_dtype dtype = 0; dtype < TN_DTYPE_COUNT; dtype++) {
        if (dtype_in(dtype, added->dtypes) && !table->first[op][dtype]) {
            table->first[op][dtype] = added;
        }
    }
    return TN_OK;
}

void kernel_table_limit_results(kernel_table *table, tn_dtype_set stored)
{
    for (int op = 0; op < TN_OP_COUNT; op++) {
        for (kernel *each = table->by_op[op]; each; each = each->next) {
            each->to_dtypes &= stored | TN_DTYPES_QUANTIZED;
        }
    }
}

void kernel_table_clear(kernel_table *table)
{
    for (int op = 0; op < TN_OP_COUNT; op++) {
        for (kernel *each = table->by_op[op], *next = NULL; each; each = next) {
            next = each->next;
            free(each);
        }
    }
}

const kernel *kernel_match(const kernel *from, tn_dtype dtype, tn_dtype to)
{
    while (from && !(dtype_in(dtype, from->dtypes) && dtype_in(to, from->to_dtypes))) {
        from = from->next;
    }
    return from;
}
