/* Ops on the bits of elements: BitCast, Pack and Unpack. */
#include "ops/checks.h"

/* Between ints a cast keeps the bits. Tenon has no op that reads a float's, so the host does it. */
static tn_status map_bit_cast(node_call *call)
{
    int64_t from = input_type(call, 0), to = int_attribute(call, "to", 0);
    tn_dtype source = onnx_type_dtype(from), dtype = onnx_type_dtype(to);
    if (onnx_type_bits(from) != onnx_type_bits(to)) {
        return misfit("%s and %s differ in width", onnx_type_name(from), onnx_type_name(to));
    }
    if (source == dtype ||
        (tn_dtype_kind(source) != TN_KIND_FLOAT && tn_dtype_kind(dtype) != TN_KIND_FLOAT)) {
        return give(call, 0, as_dtype(input(call, 0), dtype));
    }
    const tn_tensor *values = input_values(call, 0);
    size_t bytes = tn_tensor_bytes(values);
    void *data = values ? call_memory(call, bytes, 1) : NULL;
    TRY(data ? tn_to_bytes(values, data, bytes) : failed());
    const tn_options *options = TN_OPTIONS(.device = call_device(call), .dtype = dtype);
    return give(call, 0, tn_from_bytes(data, bytes, tn_tensor_shape(values), options));
}

static const char *bit_cast_lack(const node_call *call)
{
    return onnx_type_is_narrow(int_attribute(call, "to", 0)) ? "to an int of 2 or 4 bits" : NULL;
}

/* A group of codes is the digits of one number, which takes `width` bits. */
typedef struct packing {
    int64_t radix, group, width;
    int64_t powers[63];
    int axis;
} packing;

static tn_status read_packing(const node_call *call, packing *p)
{
    bool by_bits = find_attribute(call, "bits");
    int64_t bits = int_attribute(call, "bits", 0);
    p->radix = by_bits ? (bits >= 1 && bits <= 8 ? 1 << bits : 0) : int_attribute(call, "radix", 0);
    p->group = by_bits ? 1 : int_attribute(call, "group_size", 0);
    if (p->radix < 2 || p->radix > 256 || p->group < 1 ||
        (by_bits && (find_attribute(call, "radix") || find_attribute(call, "group_size")))) {
        return misfit("it needs bits from 1 to 8, or else a radix from 2 to 256 and a group_size");
    }
    int64_t range = 1;
    for (int64_t i = 0; i < p->group; i++) {
        p->powers[i] = range;
        if (__builtin_mul_overflow(range, p->radix, &range)) {
            return misfit("a group of %" PRId64 " codes has more than 63 bits", p->group);
        }
    }
    p->width = 64 - __builtin_clzll((uint64_t)range - 1);
    return axis_attribute(call, "axis", -1, input_shape(call, 0).rank, &p->axis);
}

/* How many words `codes` take. */
static tn_status count_words(const packing *p, int64_t codes, int64_t word_bits, int64_t *words)
{
    if (codes < 0 || codes > INT64_MAX / 128) {
        return misfit("a row cannot have %" PRId64 " codes", codes);
    }
    *words = ceil_div(ceil_div(codes, p->group) * p->width, word_bits);
    return TN_OK;
}

static tn_tensor *padded_rows(const tn_tensor *rows, int64_t length)
{
    int64_t missing = length - tn_tensor_dim(rows, 1);
    return tn_pad(rows, TN_LIST(0, 0), TN_LIST(0, missing > 0 ? missing : 0), TN_INT(0));
}

/* Each i64 row holds a stream of bits, `from` in each element. Gives `count` pieces of `to` bits.
 */
static tn_tensor *regroup(node_call *call, const tn_tensor *rows, int64_t from, int64_t to,
                          int64_t count)
{
    int64_t spanned =
        from % to == 0 || to % from == 0 ? ceil_div(to, from) : ceil_div(to - 1, from) + 1;
    rows = padded_rows(rows, (count - 1) * to / from + spanned);
    tn_tensor *starts = tn_mul_scalar(counting(call, count, TN_I64), TN_INT(to));
    tn_tensor *first = tn_div_scalar(starts, TN_INT(from));
    tn_tensor *skipped = tn_rem_scalar(starts, TN_INT(from));
    tn_tensor *pieces = tn_shr(tn_take(rows, first, 1), skipped);
    for (int64_t i = 1; i < spanned; i++) {
        tn_tensor *next = tn_take(rows, tn_add_scalar(first, TN_INT(i)), 1);
        pieces = tn_or(pieces, tn_shl(next, tn_scalar_sub(TN_INT(i * from), skipped)));
    }
    return tn_and(pieces, filled(call, TN_SHAPE_SCALAR, TN_INT(INT64_MAX >> (63 - to)), TN_I64));
}

/* The input as i64 rows along the axis. */
static tn_tensor *input_rows(node_call *call, int axis)
{
    tn_tensor *moved = tn_transpose(as_dtype(input(call, 0), TN_I64), axis, -1);
    return tn_reshape(moved, TN_SHAPE(-1, tn_tensor_dim(moved, -1)));
}

/* The result, from its rows of `length` along the axis. There are none if the input is empty. */
static tn_status give_rows(node_call *call, int axis, const tn_tensor *rows, int64_t length,
                           tn_dtype dtype)
{
    tn_shape shape = input_shape(call, 0);
    shape.dims[axis] = shape.dims[shape.rank - 1];
    shape.dims[shape.rank - 1] = length;
    tn_tensor *y = rows == TN_NO_TENSOR ? filled(call, shape, TN_INT(0), dtype)
                                        : tn_reshape(as_dtype(rows, dtype), shape);
    return give(call, 0, tn_transpose(y, axis, -1));
}

static tn_status map_pack(node_call *call)
{
    packing p;
    TRY(read_packing(call, &p));
    int64_t type = int_attribute(call, "output_type", ONNX_U8), words = 0;
    if (input_type(call, 0) != ONNX_U8 || (type != ONNX_U8 && type != ONNX_U32)) {
        return fail(TN_ERR_DTYPE_MISMATCH, "the codes must be u8, and the words u8 or u32");
    }
    int64_t codes = input_shape(call, 0).dims[p.axis], groups = ceil_div(codes, p.group);
    TRY(count_words(&p, codes, onnx_type_bits(type), &words));
    const tn_tensor *rows = TN_NO_TENSOR;
    if (tn_tensor_count(input(call, 0)) > 0) {
        rows = padded_rows(input_rows(call, p.axis), groups * p.group);
        rows = tn_mul(tn_reshape(rows, TN_SHAPE(-1, groups, p.group)),
                      tensor_of_ints(call, p.powers, TN_SHAPE(p.group)));
        rows = regroup(call, tn_sum(rows, TN_AXES(2), false), p.width, onnx_type_bits(type), words);
    }
    return give_rows(call, p.axis, rows, words, onnx_type_dtype(type));
}

static tn_status map_unpack(node_call *call)
{
    packing p;
    TRY(read_packing(call, &p));
    onnx_type type = input_type(call, 0);
    if (type != ONNX_U8 && type != ONNX_U32) {
        return fail(TN_ERR_DTYPE_MISMATCH, "the words must be u8 or u32");
    }
    int64_t codes = 0;
    tn_shape shape = input_shape(call, 0);
    TRY(read_int(call, 1, &codes));
    TRY(count_words(&p, codes, onnx_type_bits(type), &shape.dims[p.axis]));
    TRY(expect_shape(call, 0, "X", shape));
    const tn_tensor *rows = TN_NO_TENSOR;
    if (tn_tensor_count(input(call, 0)) > 0) {
        int64_t groups = ceil_div(codes, p.group);
        rows = regroup(call, input_rows(call, p.axis), onnx_type_bits(type), p.width, groups);
        if (p.group > 1) {
            rows = tn_div(tn_unsqueeze(rows, TN_AXES(2)),
                          tensor_of_ints(call, p.powers, TN_SHAPE(p.group)));
            rows = tn_reshape(tn_rem_scalar(rows, TN_INT(p.radix)), TN_SHAPE(-1, groups * p.group));
            rows = tn_slice(rows, 1, 0, codes, 1);
        }
    }
    return give_rows(call, p.axis, rows, codes, TN_U8);
}

#define PACKING_ATTRIBUTES INT("axis"), INT("bits"), INT("radix"), INT("group_size")

const op_mapping bits_mappings[] = {
    {"BitCast", map_bit_cast, INPUTS(1, 1),
     ATTRIBUTES({.name = "to", .type = ATTRIBUTE_INT, .required = true, .names_type = true}),
     .lack = bit_cast_lack},
    {"Pack", map_pack, INPUTS(1, 1), ATTRIBUTES(PACKING_ATTRIBUTES, TYPE("output_type"))},
    {"Unpack", map_unpack, INPUTS(2, 2), ATTRIBUTES(PACKING_ATTRIBUTES)},
    {0},
};
