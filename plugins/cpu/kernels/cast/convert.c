#include "convert.h"

#include <stdalign.h>
#include <string.h>

#include "convert_steps.h"
#include "kernels/copy/copy.h"

enum { TILE_BYTES = 4096 };

static void cast_through_f32(char *to, tn_dtype to_dtype, const char *from, tn_dtype dtype,
                             int64_t count, bool saturate)
{
    alignas(64) float tile[TILE_BYTES / sizeof(float)];
    for (int64_t done = 0; done < count; done += (int64_t)CPU_COUNT_OF(tile)) {
        const int64_t part = cpu_min(count - done, CPU_COUNT_OF(tile));
        const char *in = from + done * cpu_dtype_size(dtype);
        char *out = to + done * cpu_dtype_size(to_dtype);
        if (cpu_dtype_in(dtype, CPU_DTYPES_SMALL)) {
            cpu_decode_small(tile, in, dtype, part);
        } else {
            cpu_round_to_odd(tile, in, dtype, part);
        }
        if (cpu_dtype_in(to_dtype, CPU_DTYPES_SMALL)) {
            cpu_encode_small(out, to_dtype, tile, part, saturate);
        } else {
            cpu_cast_native(out, to_dtype, tile, TN_F32, part);
        }
    }
}

void cpu_cast(void *to, tn_dtype to_dtype, const void *from, tn_dtype dtype, int64_t count,
              bool saturate)
{
    if (to_dtype == dtype && !(dtype == TN_F8E5M2 && saturate)) { /* its infinities saturate */
        memcpy(to, from, (size_t)(count * cpu_dtype_size(dtype)));
    } else if (!((TN_DTYPE_BIT(dtype) | TN_DTYPE_BIT(to_dtype)) & CPU_DTYPES_SMALL)) {
        cpu_cast_native(to, to_dtype, from, dtype, count);
    } else if (to_dtype == TN_F32) {
        cpu_decode_small(to, from, dtype, count);
    } else if (dtype == TN_F32) {
        cpu_encode_small(to, to_dtype, from, count, saturate);
    } else {
        cast_through_f32(to, to_dtype, from, dtype, count, saturate);
    }
}

/* The rows of `from` are dense. */
static void cast_rows(char *to, tn_dtype to_dtype, int64_t to_row_stride, const cpu_strided *from)
{
    const bool joined = from->row_stride == from->columns && to_row_stride == from->columns;
    for (int64_t r = 0; r < (joined ? 1 : from->rows); r++) {
        cpu_cast(to + r * to_row_stride * cpu_dtype_size(to_dtype), to_dtype,
                 (const char *)from->data + r * from->row_stride * cpu_dtype_size(from->dtype),
                 from->dtype, joined ? from->rows * from->columns : from->columns, true);
    }
}

static void gather_and_cast(char *to, tn_dtype to_dtype, const cpu_strided *from)
{
    alignas(64) char tile[TILE_BYTES];
    const int64_t size = cpu_dtype_size(from->dtype);
    const int64_t width = cpu_min(from->columns, TILE_BYTES / size / cpu_min(from->rows, 16));
    const int64_t height = TILE_BYTES / size / width;
    for (int64_t r = 0; r < from->rows; r += height) {
        for (int64_t c = 0; c < from->columns; c += width) {
            const int64_t rows = cpu_min(height, from->rows - r);
            const int64_t columns = cpu_min(width, from->columns - c);
            const int64_t offset = r * from->row_stride + c * from->column_stride;
            cpu_copy_matrix(tile, columns, (const char *)from->data + offset * size,
                            from->row_stride, from->column_stride, rows, columns, size);
            cast_rows(to + (r * from->columns + c) * cpu_dtype_size(to_dtype), to_dtype,
                      from->columns, &(cpu_strided){tile, from->dtype, rows, columns, columns, 1});
        }
    }
}

void cpu_densify(void *to, tn_dtype to_dtype, const cpu_strided *from)
{
    if (to_dtype == from->dtype) {
        cpu_copy_matrix(to, from->columns, from->data, from->row_stride, from->column_stride,
                        from->rows, from->columns, cpu_dtype_size(to_dtype));
    } else if (from->column_stride == 1 &&
               (from->columns >= 32 || from->rows == 1 || from->row_stride == from->columns)) {
        cast_rows(to, to_dtype, from->columns, from);
    } else {
        gather_and_cast(to, to_dtype, from);
    }
}
