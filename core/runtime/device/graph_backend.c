#include "runtime/device/graph_backend.h"
#include "base/op_table.h"
#include "base/precision.h"
#include "base/sized.h"
#include "base/types/dtype.h"
#include "runtime/device/kernel_table.h"

static tn_status check_part(int given, int whole, const char *names)
{
    return given == 0 || given == whole
               ? TN_OK
               : fail(TN_ERR_PLUGIN, "its tn_graph_backend has some of %s; expected all or none",
                      names);
}

static tn_status check_table(const tn_graph_backend *table)
{
    int groups = !!table->dtypes + !!table->compile + !!table->run + !!table->release;
    TRY(check_part(groups, 4, "dtypes, compile, run and release"));
    TRY(check_part(!!table->driver + !!table->save + !!table->load, 3, "driver, save and load"));
    TRY(check_part(!!table->capture + !!table->replay + !!table->release_capture, 3,
                   "capture, replay and release_capture"));
    if (!groups && (table->claim || table->save)) {
        return fail(TN_ERR_PLUGIN, "its tn_graph_backend has claim or save, but not compile");
    }
    if (!groups && !table->capture) {
        return fail(TN_ERR_PLUGIN, "its tn_graph_backend has no function; is its size set?");
    }
    return abi_minor_check(table->abi_minor, "its tn_graph_backend");
}

/* Withdraws the op's dtypes that need a level which is not allowed, or is newer than this host. */
static void read_precisions(graph_backend *self, const tn_context *at, tn_op op)
{
    for (tn_dtype dtype = 0; dtype < TN_DTYPE_COUNT && self->table.precision; dtype++) {
        if (!dtype_in(dtype, self->dtypes[op])) {
            continue;
        }
        tn_precision level = self->table.precision(at, op, dtype);
        if (precision_is_known(level)) {
            self->wanted = precision_looser(self->wanted, level);
        }
        if (precision_looser(level, at->precision) == at->precision) {
            self->precisions[op][dtype] = (uint8_t)level;
        } else {
            self->dtypes[op] &= ~TN_DTYPE_BIT(dtype);
        }
    }
}

/* It comes before the precisions, since a level belongs to a cast's source and not to its result.
 */
static void read_to_dtypes(graph_backend *self, const tn_context *at, tn_op op)
{
    _Static_assert(TN_DTYPE_COUNT <= 32, "a set of dtypes must fit to_dtypes");
    for (tn_dtype dtype = 0; op_has(op, OP_CONVERTS | OP_MIXES) && dtype < TN_DTYPE_COUNT;
         dtype++) {
        if (dtype_in(dtype, self->dtypes[op])) {
            self->to_dtypes[op][dtype] =
                (uint32_t)(self->table.to_dtypes ? self->table.to_dtypes(at, op, dtype)
                                                 : self->dtypes[op]);
        }
    }
}

tn_status graph_backend_read(graph_backend *self, const tn_plugin *plugin, const tn_context *at)
{
    if (!plugin->graphs) {
        return TN_OK;
    }
    sized_read(&self->table, sizeof self->table, plugin->graphs);
    TRY(check_table(&self->table));
    for (tn_op op = 0; op < TN_OP_COUNT && self->table.dtypes; op++) {
        const op_traits *traits = &op_table[op];
        bool can_be_node = op == TN_OP_CONCAT || !op_has(op, OP_NO_KERNEL | OP_VALUE_SHAPE);
        tn_dtype_set valid = op == TN_OP_NONE ? TN_DTYPES_PLAIN : traits->dtypes & TN_DTYPES_PLAIN;
        valid |= op_has(op, OP_QUANTIZED_KERNEL) ? TN_DTYPES_QUANTIZED : 0;
        if (can_be_node && traits->abi_minor <= self->table.abi_minor) {
            self->dtypes[op] = self->table.dtypes(at, op) & valid;
            read_to_dtypes(self, at, op);
            read_precisions(self, at, op);
        }
    }
    return TN_OK;
}
