/* GatherBlockQuantized, which expands only the rows that it takes. */
#include "ops/checks.h"

enum { DATA, INDICES, SCALES, ZEROS };

typedef struct block_gather {
    node_call *call;
    int gathered, quantized; /* axes of the data */
    int32_t bits;            /* of the codes that lie side by side in a byte, or 8 */
    int64_t block, length, blocks;
} block_gather;

static tn_status read_layout(node_call *call, block_gather *g)
{
    tn_shape shape = input_shape(call, DATA);
    onnx_type type = input_type(call, DATA);
    if (type != ONNX_U8 && !onnx_type_is_narrow(type)) {
        return unsupported("data of type %s", onnx_type_name(type));
    }
    *g = (block_gather){call, .bits = type == ONNX_U8 ? (int32_t)int_attribute(call, "bits", 4) : 8,
                        .block = int_attribute(call, "block_size", 128)};
    TRY(axis_attribute(call, "gather_axis", 0, shape.rank, &g->gathered));
    TRY(axis_attribute(call, "quantize_axis", 1, shape.rank, &g->quantized));
    if (g->bits < 8 && (g->quantized != shape.rank - 1 || g->gathered == g->quantized)) {
        return misfit("packed u8 data must be quantized along its last axis, and gathered along "
                      "another");
    }
    if (g->block < 1 || __builtin_mul_overflow(shape.dims[g->quantized], 8 / g->bits, &g->length)) {
        return misfit("block_size must be positive, and a row's length must fit 64 bits");
    }
    g->blocks = shape.dims[g->quantized] = ceil_div(g->length, g->block);
    TRY(expect_kind(call, SCALES, "scales", TN_KIND_FLOAT));
    TRY(expect_shape(call, SCALES, "scales", shape));
    shape.dims[g->quantized] = tn_scheme_row_bytes(g->bits, g->blocks);
    if (has_input(call, ZEROS) && input_type(call, ZEROS) != type) {
        return misfit("zero_points must have the type of the data");
    }
    return expect_shape(call, ZEROS, "zero_points", shape);
}

/* The first `count` codes of each row, as f32. The low bits of a byte come first. */
static tn_tensor *unpacked(const block_gather *g, const tn_tensor *bytes, int64_t count)
{
    if (g->bits == 8 || !bytes) {
        return tn_cast(bytes, TN_F32);
    }
    tn_shape shape = tn_tensor_shape(bytes);
    shape.dims[shape.rank - 1] *= 8 / g->bits;
    tn_tensor *shifts = tn_mul_scalar(counting(g->call, 8 / g->bits, TN_I32), TN_INT(g->bits));
    tn_tensor *mask = filled(g->call, TN_SHAPE_SCALAR, TN_INT((1 << g->bits) - 1), TN_I32);
    tn_tensor *codes = tn_shr(tn_unsqueeze(tn_cast(bytes, TN_I32), TN_AXES(-1)), shifts);
    return tn_cast(tn_slice(tn_reshape(tn_and(codes, mask), shape), -1, 0, count, 1), TN_F32);
}

/* The scale or the zero point of each element that is taken. */
static tn_tensor *per_element(const block_gather *g, int32_t index)
{
    const tn_tensor *indices = input(g->call, INDICES), *all = input(g->call, index);
    tn_tensor *block_of =
        tn_floor_div_scalar(counting(g->call, g->length, TN_I64), TN_INT(g->block));
    if (g->gathered == g->quantized) {
        return tn_cast(tn_take(all, tn_take(block_of, indices, 0), g->gathered), TN_F32);
    }
    tn_tensor *taken = tn_take(all, indices, g->gathered);
    taken = index == ZEROS ? unpacked(g, taken, g->blocks) : as_dtype(taken, TN_F32);
    return tn_take(taken, block_of,
                   g->quantized + (g->quantized > g->gathered ? rank_of(indices) - 1 : 0));
}

static tn_status map_block_gather(node_call *call)
{
    block_gather g;
    TRY(read_layout(call, &g));
    tn_tensor *y =
        unpacked(&g, tn_take(input(call, DATA), input(call, INDICES), g.gathered), g.length);
    TRY(y ? TN_OK : failed());
    if (has_input(call, ZEROS)) {
        y = tn_sub(y, per_element(&g, ZEROS));
    } else if (input_type(call, DATA) == ONNX_U8) {
        y = tn_sub_scalar(y, TN_INT(1 << (g.bits - 1)));
    }
    y = tn_mul(y, per_element(&g, SCALES));
    return give(call, 0, as_dtype(y, onnx_type_dtype(input_type(call, SCALES))));
}

static const char *bits_lack(const node_call *call)
{
    int64_t bits = int_attribute(call, "bits", 4);
    return bits == 2 || bits == 4 || bits == 8 ? NULL : "bits other than 2, 4 and 8";
}

const op_mapping block_gather_mappings[] = {
    {"com.microsoft.GatherBlockQuantized", map_block_gather, INPUTS(3, 4),
     ATTRIBUTES(INT("bits"), INT("block_size"), INT("gather_axis"), INT("quantize_axis")),
     .traits = MAPS_FRESH, .lack = bits_lack},
    {0},
};
