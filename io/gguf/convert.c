/* From the blocks of a GGUF tensor to the values and scales of its scheme. The blocks are read a
 * piece at a time, and never through the mapping, so that only the result stays in memory. */
#include "gguf/gguf.h"
#include "gguf/rows.h"
#include "message.h"

#include <stdlib.h>

/* A piece stays in the second-level cache. */
enum { PIECE_ELEMENTS = 1 << 19 };

typedef struct conversion {
    const source *file;
    const entry *stored;
    const gguf_type *type;
    int64_t rows, length;
    tn_tensor *values, *scales;                /* as vectors */
    uint8_t *blocks, *value_data, *scale_data; /* of one piece */
} conversion;

/* Whole rows, or a part of one. */
typedef struct piece {
    int64_t row, rows;
    int64_t start, length;
} piece;

static tn_status upload(const tn_tensor *vector, int64_t offset, const uint8_t *data, int64_t bytes)
{
    int64_t bits = tn_dtype_bits(tn_tensor_dtype(vector));
    tn_tensor *part = tn_slice(vector, 0, offset * 8 / bits, (offset + bytes) * 8 / bits, 1);
    tn_status status = part ? tn_assign_bytes(part, data, (size_t)bytes) : failed();
    tn_release(part);
    return status;
}

static tn_status upload_values(const conversion *job, piece at)
{
    int64_t row_bytes = job->length / 8 * job->type->bits;
    if (at.length == job->length) {
        return upload(job->values, at.row * row_bytes, job->value_data, at.rows * row_bytes);
    }
    tn_status status = TN_OK;
    for (int width = 8; width > 0 && status == TN_OK; width /= 2) {
        int shift = gguf_bits_before(job->type, width);
        int64_t offset = at.row * row_bytes + job->length / 8 * shift + at.start / 8 * width;
        if (job->type->bits & width) {
            status = upload(job->values, offset, job->value_data + at.length / 8 * shift,
                            at.length / 8 * width);
        }
    }
    return status;
}

static tn_status convert_piece(const conversion *job, piece at)
{
    const gguf_type *type = job->type;
    int64_t first = (at.row * job->length + at.start) / type->elements;
    int64_t blocks = at.length / type->elements; /* of each row */
    if (source_read(job->file, job->stored->offset + (size_t)(first * type->bytes),
                    (size_t)(at.rows * blocks * type->bytes), job->blocks) != TN_OK) {
        return failed();
    }
    for (int64_t row = 0; row < at.rows; row++) {
        gguf_convert_row(type, job->blocks + row * blocks * type->bytes, at.length,
                         job->value_data + row * (at.length / 8 * type->bits),
                         job->scale_data + row * blocks * type->scale_bytes);
    }
    return upload_values(job, at) == TN_OK
               ? upload(job->scales, first * type->scale_bytes, job->scale_data,
                        at.rows * blocks * type->scale_bytes)
               : failed();
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static tn_status convert_pieces(conversion *job)
{
    const gguf_type *type = job->type;
    int64_t length = smaller(job->length, PIECE_ELEMENTS);
    int64_t rows = smaller(job->rows, PIECE_ELEMENTS / length);
    int64_t blocks = rows * length / type->elements;
    int64_t value_bytes = rows * length / 8 * type->bits;
    job->blocks = malloc((size_t)(blocks * (type->bytes + type->scale_bytes) + value_bytes));
    if (!job->blocks) {
        return out_of_memory();
    }
    job->value_data = job->blocks + blocks * type->bytes;
    job->scale_data = job->value_data + value_bytes;
    tn_status status = TN_OK;
    for (int64_t row = 0; row < job->rows && status == TN_OK; row += rows) {
        for (int64_t start = 0; start < job->length && status == TN_OK; start += length) {
            status = convert_piece(job, (piece){row, smaller(rows, job->rows - row), start,
                                                smaller(length, job->length - start)});
        }
    }
    free(job->blocks);
    return status;
}

static tn_status fill(const source *file, const entry *stored, const tn_tensor *values,
                      const tn_tensor *scales)
{
    if (stored->bytes == 0) {
        return source_check(file);
    }
    const gguf_type *type = stored->block_type;
    int64_t length = stored->dims[stored->rank - 1];
    conversion job = {.file = file,
                      .stored = stored,
                      .type = type,
                      .rows = (int64_t)stored->bytes / type->bytes / (length / type->elements),
                      .length = length,
                      .values = tn_reshape(values, TN_SHAPE(-1)),
                      .scales = tn_reshape(scales, TN_SHAPE(-1))};
    tn_status status = job.values && job.scales ? convert_pieces(&job) : failed();
    tn_release(job.scales);
    tn_release(job.values);
    return status;
}

/* An unset tensor like the entry, with `bytes` for each block of its last axis. */
static tn_tensor *new_part(const entry *stored, tn_dtype dtype, int64_t bytes, tn_device *device)
{
    tn_shape shape = tn_shape_make(stored->rank, stored->dims);
    int64_t *last = &shape.dims[shape.rank - 1];
    *last = *last / stored->block_type->elements * (bytes * 8 / tn_dtype_bits(dtype));
    return tn_empty(shape, TN_OPTIONS(.device = device, .dtype = dtype));
}

/* Consumes the tensor. */
static tn_tensor *move_to(tn_tensor *tensor, tn_device *device)
{
    if (!tensor || tn_tensor_device(tensor) == device) {
        return tensor;
    }
    tn_tensor *moved = tn_to_device(tensor, device);
    tn_release(tensor);
    return moved;
}

tn_tensor *gguf_convert(const source *file, const entry *stored, tn_device *device)
{
    const gguf_type *type = stored->block_type;
    tn_device *plain = tn_device_plain(device); /* a twin's tensors cannot be assigned */
    tn_tensor *values = new_part(stored, type->scheme == TN_SCHEME_MXFP4 ? TN_F4E2M1 : TN_U8,
                                 type->elements * type->bits / 8, plain);
    tn_tensor *scales =
        values ? new_part(stored, type->scale_dtype, type->scale_bytes, plain) : NULL;
    tn_tensor *tensor = NULL;
    if (scales && fill(file, stored, values, scales) == TN_OK) {
        tensor = tn_from_quantized(values, scales, tn_shape_make(stored->rank, stored->dims),
                                   &stored->quantization);
    }
    tn_release(scales);
    tn_release(values);
    return move_to(tensor, device);
}
