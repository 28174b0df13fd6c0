/* MatMulNBits. Its weight has the layout of Tenon's schemes `centered` and `affine`, so it stays
 * packed where it lies. */
#include "ops/mapping.h"

enum { X, CODES, SCALES, ZEROS, GROUPS, BIAS };

/* [rows, blocks] of f32. The zero points are floats, or are packed as the codes are. */
static tn_tensor *zero_points(node_call *call, int64_t rows, int64_t blocks, int64_t bits)
{
    const tn_tensor *given = input(call, ZEROS);
    if (tn_tensor_dtype(given) != TN_U8) {
        return tn_reshape(as_dtype(given, TN_F32), TN_SHAPE(rows, blocks));
    }
    tn_tensor *shifts = tn_mul_scalar(counting(call, 8 / bits, TN_I32), TN_INT(bits));
    tn_tensor *bytes = tn_cast(tn_reshape(given, TN_SHAPE(rows, -1, 1)), TN_I32);
    tn_tensor *codes = tn_rem_scalar(tn_shr(bytes, shifts), TN_INT(1 << bits));
    return tn_cast(tn_slice(tn_reshape(codes, TN_SHAPE(rows, -1)), 1, 0, blocks, 1), TN_F32);
}

static tn_tensor *quantized_weight(node_call *call)
{
    int64_t rows = int_attribute(call, "N", 0), length = int_attribute(call, "K", 0);
    tn_quantization layout = {sizeof layout, TN_SCHEME_CENTERED, .axis = 1,
                              .block = int_attribute(call, "block_size", 0),
                              .bits = (int32_t)int_attribute(call, "bits", 4)};
    int64_t blocks = ceil_div(length, layout.block);
    tn_tensor *codes = tn_reshape(input(call, CODES), TN_SHAPE(rows, -1));
    codes = tn_slice(codes, 1, 0, tn_scheme_code_bytes(layout.bits, length), 1);
    tn_tensor *scales = tn_reshape(input(call, SCALES), TN_SHAPE(rows, blocks));
    if (has_input(call, ZEROS) || tn_tensor_dtype(scales) != TN_F16) {
        scales = as_dtype(scales, TN_F32);
    }
    if (has_input(call, ZEROS)) {
        const tn_tensor *pair[] = {
            scales, tn_neg(tn_mul(zero_points(call, rows, blocks, layout.bits), scales))};
        scales = tn_reshape(tn_stack(pair, 2, 2), TN_SHAPE(rows, -1));
        layout.scheme = TN_SCHEME_AFFINE;
    }
    return tn_from_quantized(tn_contiguous(codes), tn_contiguous(scales), TN_SHAPE(rows, length),
                             &layout);
}

static tn_status map_matmul_nbits(node_call *call)
{
    if (int_attribute(call, "N", 0) < 1 || int_attribute(call, "K", 0) < 1 ||
        int_attribute(call, "block_size", 0) < 1) {
        return misfit("expected N, K and block_size of at least 1");
    }
    uint32_t parts = 1U << CODES | 1U << SCALES | 1U << ZEROS;
    const tn_tensor *weight = derived(call, 0, parts, quantized_weight);
    return give(call, 0, tn_linear(input(call, X), weight, optional_input(call, BIAS)));
}

static const char *lack_of_matmul_nbits(const node_call *call)
{
    int64_t bits = int_attribute(call, "bits", 4);
    if (bits != 2 && bits != 4 && bits != 8) {
        return "other bits than 2, 4 or 8";
    }
    return has_input(call, GROUPS) ? "g_idx" : NULL;
}

const op_mapping block_products_mappings[] = {
    {"com.microsoft.MatMulNBits", map_matmul_nbits, INPUTS(3, 6),
     ATTRIBUTES(REQUIRED(INT, "K"), REQUIRED(INT, "N"), INT("bits"), REQUIRED(INT, "block_size"),
                INT("accuracy_level")),
     .traits = MAPS_FRESH, .lack = lack_of_matmul_nbits},
    {0},
};
