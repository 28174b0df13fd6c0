#include "base/types.h"

typedef struct type_row {
    const char *name;
    int32_t bits;
    tn_dtype dtype;
} type_row;

#define ROW(id, number, name, bits, dtype) [number] = {name, bits, dtype},
static const type_row rows[] = {{"unknown", 0, TN_DTYPE_NONE}, ONNX_TYPE_TABLE(ROW)};
enum { ROW_COUNT = sizeof rows / sizeof *rows };

static const type_row *row_of(int64_t type)
{
    return &rows[type > 0 && type < ROW_COUNT ? type : 0];
}

const char *onnx_type_name(int64_t type)
{
    return row_of(type)->name;
}

int32_t onnx_type_bits(int64_t type)
{
    return row_of(type)->bits;
}

tn_dtype onnx_type_dtype(int64_t type)
{
    return row_of(type)->dtype;
}

bool onnx_type_is_narrow(int64_t type)
{
    const type_row *row = row_of(type);
    return row->bits < tn_dtype_bits(row->dtype);
}

onnx_type onnx_type_of(tn_dtype dtype)
{
    for (int type = 1; type < ROW_COUNT && dtype != TN_DTYPE_NONE; type++) {
        if (rows[type].dtype == dtype && !onnx_type_is_narrow(type)) {
            return (onnx_type)type;
        }
    }
    return ONNX_UNDEFINED;
}
