/* DequantizePacked, for the block types that Tenon reads from GGUF files. The host lays the blocks
 * out as a quantized tensor, which the device expands. */
#include "../../../io/gguf/rows.h"
#include "ops/checks.h"

#include <string.h>
#include <strings.h>

/* GGUF's types have numbers below this. */
enum { TYPE_NUMBERS = 64 };

static const gguf_type *find_format(const node_call *call)
{
    static const char prefix[] = "gguf:";
    const char *format = string_attribute(call, "format", "");
    for (uint32_t i = 0; i < TYPE_NUMBERS && strncmp(format, prefix, strlen(prefix)) == 0; i++) {
        const gguf_type *type = gguf_type_of(i);
        if (type && type->unpack && strcasecmp(format + strlen(prefix), type->name) == 0) {
            return type;
        }
    }
    return NULL;
}

static const char *format_lack(const node_call *call)
{
    return find_format(call) ? NULL : string_attribute(call, "format", "");
}

static tn_tensor *vector_of(node_call *call, const uint8_t *data, int64_t bytes, tn_dtype dtype)
{
    return tn_from_bytes(data, (size_t)bytes, TN_SHAPE(bytes * 8 / tn_dtype_bits(dtype)),
                         TN_OPTIONS(.device = call_device(call), .dtype = dtype));
}

/* All the blocks of the input, as one quantized row. */
static tn_tensor *quantized_row(node_call *call, const gguf_type *type, int64_t length)
{
    const tn_tensor *stored = input_values(call, 0);
    int64_t blocks = length / type->elements, bytes = blocks * type->bytes;
    int64_t value_bytes = length / 8 * type->bits, scale_bytes = blocks * type->scale_bytes;
    uint8_t *data =
        stored ? call_memory(call, (size_t)(bytes + value_bytes + scale_bytes), 1) : NULL;
    if (!data || tn_to_bytes(stored, data, (size_t)bytes) != TN_OK) {
        return NULL;
    }
    uint8_t *values = data + bytes, *scales = values + value_bytes;
    gguf_convert_row(type, data, length, values, scales);
    const tn_quantization quantization = {.size = sizeof quantization,
                                          .scheme = type->scheme,
                                          .block = type->block,
                                          .bits = type->bits};
    return tn_from_quantized(
        vector_of(call, values, value_bytes, type->scheme == TN_SCHEME_MXFP4 ? TN_F4E2M1 : TN_U8),
        vector_of(call, scales, scale_bytes, type->scale_dtype), TN_SHAPE(length), &quantization);
}

static tn_status map_dequantize_packed(node_call *call)
{
    const gguf_type *type = find_format(call);
    tn_list dims;
    TRY(list_attribute(call, "shape", &dims));
    tn_shape shape = tn_shape_make(dims.count, dims.values);
    tn_dtype dtype = onnx_type_dtype(int_attribute(call, "output_dtype", ONNX_F32));
    tn_tensor *zeros = filled(call, shape, TN_FLOAT(0), dtype);
    TRY(zeros ? TN_OK : failed());
    int64_t length = tn_tensor_count(zeros), bytes = 0;
    if (!type || input_type(call, 0) != ONNX_U8 || shape.rank < 1 ||
        shape.dims[shape.rank - 1] % type->elements != 0 ||
        __builtin_mul_overflow(length / type->elements, type->bytes, &bytes)) {
        return misfit("x must be u8, and the last axis of shape a whole number of blocks");
    }
    TRY(expect_shape(call, 0, "x", TN_SHAPE(bytes)));
    if (length == 0) {
        return give(call, 0, zeros);
    }
    tn_tensor *y = tn_dequantize(quantized_row(call, type, length), TN_F32);
    return give(call, 0, tn_reshape(as_dtype(y, dtype), shape));
}

const op_mapping packed_blocks_mappings[] = {
    {"DequantizePacked", map_dequantize_packed, INPUTS(1, 1),
     ATTRIBUTES(REQUIRED(STRING, "format"), REQUIRED(INTS, "shape"), TYPE("output_dtype")),
     .lack = format_lack},
    {0},
};
