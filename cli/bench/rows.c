#include "bench/rows.h"

#include <stdio.h>
#include <string.h>

/* clang-format off */
const bench_row bench_rows[] = {
    {"launch", "add", "1", ROW_LAUNCH},
    {"round-trip", "add", "1", ROW_ROUND_TRIP},
    {"copy", "assign", "SxS", ROW_COPY},
    {"contiguous/transposed", "contiguous", "SxS", ROW_MEMORY, .layout = LAYOUT_TRANSPOSED},
    {"add/dense", "add", "SxS", ROW_MEMORY},
    {"add/broadcast", "add", "SxS S", ROW_MEMORY},
    {"mul_scalar", "mul_scalar", "SxS", ROW_MEMORY, .attributes = "value=3"},
    {"relu", "relu", "SxS", ROW_MEMORY},
    {"exp", "exp", "SxS", ROW_MEMORY},
    {"tanh", "tanh", "SxS", ROW_MEMORY},
    {"gelu", "gelu", "SxS", ROW_MEMORY},
    {"where", "where", "SxS", ROW_MEMORY},
    {"cast/to-f16", "cast", "SxS", ROW_MEMORY, .to_dtype = TN_F16},
    {"cast/to-bf16", "cast", "SxS", ROW_MEMORY, .to_dtype = TN_BF16},
    {"cast/to-f8e4m3", "cast", "SxS", ROW_MEMORY, .to_dtype = TN_F8E4M3},
    {"sum/all", "sum", "SxS", ROW_MEMORY},
    {"sum/first", "sum", "SxS", ROW_MEMORY, .attributes = "axes=0"},
    {"sum/last", "sum", "SxS", ROW_MEMORY, .attributes = "axes=1"},
    {"argmax", "argmax", "SxS", ROW_MEMORY},
    {"cumsum", "cumsum", "SxS", ROW_MEMORY},
    {"softmax", "softmax", "SxS", ROW_MEMORY},
    {"layer_norm", "layer_norm", "SxS S S", ROW_MEMORY},
    {"take", "take", "SxS S", ROW_MEMORY},
    {"linear/one-row", "linear", "1xS SxS", ROW_MEMORY},
    {"linear/one-row-q8", "linear", "1xS SxS", ROW_MEMORY, .scheme = TN_SCHEME_Q8},
    {"linear/one-row-q4", "linear", "1xS SxS", ROW_MEMORY, .scheme = TN_SCHEME_Q4},
    {"dequantize/q8", "dequantize", "SxS", ROW_MEMORY, .scheme = TN_SCHEME_Q8},
    {"matmul/square", "matmul", "QxQ", ROW_COMPUTE},
    {"matmul/batched", "matmul", "Hx64x64", ROW_COMPUTE},
    {"conv2d", "conv2d", "1x64xHxH 64x64x3x3", ROW_COMPUTE, .attributes = "padding=1"},
    {"attention", "attention", "1x4xQx64", ROW_COMPUTE},
    {"sort", "sort", "QxQ", ROW_COMPUTE},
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

double row_bytes(const test_call *t, const device_call *on)
{
    double bytes = (double)tn_tensor_bytes(on->outputs[0]);
    for (int32_t i = t->op.op == TN_OP_ASSIGN; i < t->operand_count; i++) {
        bytes += (double)tn_tensor_bytes(on->views[i]);
    }
    return bytes;
}

double row_flops(const test_call *t, const device_call *on)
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
