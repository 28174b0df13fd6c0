#include "file/elements.h"
#include "base/message.h"

#include <stdlib.h>
#include <string.h>

number_field number_field_of(onnx_type type)
{
    switch (type) {
    case ONNX_F32:
        return (number_field){4, FIXED32, "float_data"};
    case ONNX_I64:
        return (number_field){7, VARINT, "int64_data"};
    case ONNX_F64:
        return (number_field){10, FIXED64, "double_data"};
    case ONNX_U32:
    case ONNX_U64:
        return (number_field){11, VARINT, "uint64_data"};
    default:
        return (number_field){5, VARINT, "int32_data"};
    }
}

size_t element_count(const proto_tensor *tensor)
{
    size_t count = 1;
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        count *= (size_t)tensor->dims[axis];
    }
    return count;
}

/* Elements of 2 and 4 bits share a number, as they share a byte. Those of 6 bits do not. */
size_t number_count(const proto_tensor *tensor)
{
    return onnx_type_bits(tensor->type) < 6 ? tensor->bytes : element_count(tensor);
}

static tn_status decode_numbers(const proto_tensor *tensor, void *out)
{
    decoder in = {.from = tensor->stored->from};
    number_field listed = number_field_of(tensor->type);
    size_t width = ((size_t)onnx_type_bits(tensor->type) + 7) / 8, expected = number_count(tensor);
    size_t got = read_numbers(&in, tensor->stored->range, listed.number, listed.written_as, width,
                              out, expected);
    if (in.status == TN_OK && got != expected) {
        return malformed("its shape needs %zu numbers, but its %s has %zu", expected, listed.name,
                         got);
    }
    return in.status;
}

static tn_status decode_six_bit_numbers(const proto_tensor *tensor, uint8_t *out)
{
    size_t count = element_count(tensor);
    uint8_t *codes = calloc(count + 1, 1);
    tn_status status = codes ? decode_numbers(tensor, codes) : out_of_memory();
    memset(out, 0, tensor->bytes);
    for (size_t i = 0; status == TN_OK && i < count; i++) {
        unsigned shifted = (codes[i] & 63U) << (6 * i % 8);
        out[6 * i / 8] |= (uint8_t)shifted;
        out[(6 * i + 5) / 8] |= (uint8_t)(shifted >> 8);
    }
    free(codes);
    return status;
}

tn_status read_elements(const proto_tensor *tensor, void *out)
{
    const stored_elements *stored = tensor->stored;
    if (!stored) {
        if (tensor->bytes) {
            memcpy(out, tensor->data, tensor->bytes);
        }
        return TN_OK;
    }
    if (!stored->as_numbers) {
        return origin_read(&stored->from, stored->range, out);
    }
    return onnx_type_bits(tensor->type) == 6 ? decode_six_bit_numbers(tensor, out)
                                             : decode_numbers(tensor, out);
}
