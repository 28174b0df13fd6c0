#include "bench/rows.h"

#include <stdio.h>
#include <string.h>

/* clang-format off */
const bench_row bench_rows[] = {
    {"launch", ROW_LAUNCH, "add", "1"},
    {"round-trip", ROW_ROUND_TRIP, "add", "1"},
    {"copy", ROW_COPY, "assign", "SxS"},
    {"contiguous/transposed", ROW_MEMORY, "contiguous", "SxS", .layout = LAYOUT_TRANSPOSED},
    {"add/dense", ROW_MEMORY, "add", "SxS"},
    {"add/broadcast", ROW_MEMORY, "add", "SxS S"},
    {"mul_scalar", ROW_MEMORY, "mul_scalar", "SxS", "value=3"},
    {"relu", ROW_MEMORY, "relu", "SxS"},
    {"exp", ROW_MEMORY, "exp", "SxS"},
    {"tanh", ROW_MEMORY, "tanh", "SxS"},
    {"gelu", ROW_MEMORY, "gelu", "SxS"},
    {"where", ROW_MEMORY, "where", "SxS"},
    {"cast/to-f16", ROW_MEMORY, "cast", "SxS", .to_dtype = TN_F16},
    {"cast/to-bf16", ROW_MEMORY, "cast", "SxS", .to_dtype = TN_BF16},
    {"cast/to-f8e4m3", ROW_MEMORY, "cast", "SxS", .to_dtype = TN_F8E4M3},
    {"sum/all", ROW_MEMORY, "sum", "SxS"},
    {"sum/first", ROW_MEMORY, "sum", "SxS", "axes=0"},
    {"sum/last", ROW_MEMORY, "sum", "SxS", "axes=1"},
    {"argmax", ROW_MEMORY, "argmax", "SxS"},
    {"cumsum", ROW_MEMORY, "cumsum", "SxS"},
    {"softmax", ROW_MEMORY, "softmax", "SxS"},
    {"layer_norm", ROW_MEMORY, "layer_norm", "SxS S S"},
    {"take", ROW_MEMORY, "take", "SxS S"},
    {"linear/one-row", ROW_MEMORY, "linear", "1xS SxS"},
    {"linear/one-row-q8", ROW_MEMORY, "linear", "1xS SxS", .scheme = TN_SCHEME_Q8},
    {"linear/one-row-q4", ROW_MEMORY, "linear", "1xS SxS", .scheme = TN_SCHEME_Q4},
    {"dequantize/q8", ROW_MEMORY, "dequantize", "SxS", .scheme = TN_SCHEME_Q8},
    {"matmul/square", ROW_COMPUTE, "matmul", "QxQ"},
    {"matmul/batched", ROW_COMPUTE, "matmul", "Hx64x64"},
    {"conv2d", ROW_COMPUTE, "conv2d", "1x64xHxH 64x64x3x3", "padding=1"},
    {"attention", ROW_COMPUTE, "attention", "1x4xQx64"},
    {"sort", ROW_COMPUTE, "sort", "QxQ"},
    {0},
};
/* clang-format on */

void row_shapes(const bench_row *row, int64_t side, char *text, size_t size)
{
    text[0] = '\0';
    for (const char *at = row->shapes; *at; at++) {
        size_t used = strlen(text);
        int64_t part = *at == 'S' ? 1 : *at == 'Q' ? 4 : *at == 'H' ? 32 : 0;
        if (part) {
            snprintf(text + used, size - used, "%lld", (long long)((side + part - 1) / part));
        } else {
            snprintf(text + used, size - used, "%c", *at);
        }
    }
}

double row_bytes(const trial *t, const trial_tensors *on)
{
    double bytes = (double)tn_tensor_bytes(on->outputs[0]);
    for (int32_t i = t->op.op == TN_OP_ASSIGN; i < t->operand_count; i++) {
        bytes += (double)tn_tensor_bytes(on->views[i]);
    }
    return bytes;
}

double row_flops(const trial *t, const trial_tensors *on)
{
    double results = (double)tn_tensor_count(on->outputs[0]);
    switch (t->op.family) {
    case TN_FAMILY_MATMUL:
        return 2 * results * (double)tn_tensor_dim(on->views[0], -1);
    case TN_FAMILY_CONV:
        return 2 * results * (double)tn_tensor_count(on->views[1]) /
               (double)tn_tensor_dim(on->views[1], 0);
    case TN_FAMILY_ATTENTION:
        return 4 * results * (double)tn_tensor_dim(on->views[1], -2);
    default:
        return 0;
    }
}
