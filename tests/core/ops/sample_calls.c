#include "core/ops/sample_calls.h"

const tn_tensor *input_for(char letter)
{
    switch (letter) {
    case 'b':
        return counting(cpu, TN_BOOL, TN_SHAPE(3));
    case 'n':
        return counting(cpu, TN_U8, TN_SHAPE(2, 3));
    case 'i':
        return counting(cpu, TN_I32, TN_SHAPE(2));
    case 'j':
        return counting(cpu, TN_I16, TN_SHAPE(2, 1));
    case 's':
        return tn_full(TN_SHAPE_SCALAR, TN_INT(2), ON(cpu, TN_I32));
    case 'v':
        return counting(cpu, TN_F32, TN_SHAPE(3));
    case 'w':
        return counting(cpu, TN_F32, TN_SHAPE(2, 2, 3, 3));
    case 'g':
        return counting(cpu, TN_F32, TN_SHAPE(2, 3, 2));
    case 'c':
        return counting(cpu, TN_I8, TN_SHAPE(2, 2, 3, 3));
    case 'z':
        return tn_full(TN_SHAPE_SCALAR, TN_INT(2), ON(cpu, TN_U8));
    case 'q':
        return tn_quantize(input_for('x'), TN_SCHEME_Q4, 2);
    default:
        return counting(cpu, TN_F32, TN_SHAPE(2, 3));
    }
}

/* The letters of the inputs, and the attributes, where those of an elementwise op do not serve. */
static const char *const calls[TN_OP_COUNT][2] = {
    [TN_OP_WHERE] = {"bxv", ""},
    [TN_OP_CAST] = {"x", "dtype=f4e2m1"},
    [TN_OP_SUM] = {"n", "axes=0 keepdims=true"},
    [TN_OP_TOPK] = {"x", "k=2"},
    [TN_OP_SEARCHSORTED] = {"vx", "right=true"},
    [TN_OP_TAKE] = {"xj", "axis=1"},
    [TN_OP_INDEX_ADD] = {"xiv", ""},
    [TN_OP_GATHER] = {"xj", "axis=1"},
    [TN_OP_SCATTER] = {"xjv", ""},
    [TN_OP_GATHER_ND] = {"wi", ""},
    [TN_OP_SCATTER_ND] = {"xjv", "reduction=max"},
    [TN_OP_INDEX_ASSIGN] = {"xiv", ""},
    [TN_OP_MATMUL] = {"wv", ""},
    [TN_OP_LINEAR] = {"wq", ""},
    [TN_OP_BATCH_NORM] = {"xvv", ""},
    [TN_OP_GROUP_NORM] = {"w", "groups=2"},
    [TN_OP_RESIZE] = {"w", "size=4,5 interpolation=cubic"},
    [TN_OP_GRID_SAMPLE] = {"wg", "border=edge"},
    [TN_OP_ATTENTION] = {"wwwb", ""},
    [TN_OP_ATTENTION_UP_TO] = {"wwwsb", "causal=true"},
    [TN_OP_ROPE] = {"xi", "rotary_size=2"},
    [TN_OP_CONV2D] = {"ww", "padding=2,1 stride=2"},
    [TN_OP_MATMUL_INT8] = {"ncz", ""},
    [TN_OP_CONV2D_INT8] = {"cci", "padding=2,1 stride=2"},
    [TN_OP_MAX_POOL2D] = {"w", "kernel=2"},
    [TN_OP_AVG_POOL2D] = {"w", "kernel=2,3 stride=1"},
    [TN_OP_CONV2D_INPUT_GRADIENT] = {"ww", "size=5,6 padding=1 stride=2"},
    [TN_OP_CONV2D_WEIGHT_GRADIENT] = {"ww", "kernel=3,1 padding=1,0"},
    [TN_OP_MAX_POOL2D_GRADIENT] = {"ww", "kernel=3 stride=1 padding=1"},
    [TN_OP_AVG_POOL2D_GRADIENT] = {"w", "size=7,9 kernel=2,3"},
    [TN_OP_ATTENTION_GRADIENT] = {"wwwwb", "causal=true"},
    [TN_OP_CONV] = {"ww", "padding=2,1,0,1 stride=2"},
    [TN_OP_CONV_TRANSPOSE] = {"ww", "padding=0,1,2,0 stride=2"},
    [TN_OP_MAX_POOL] = {"w", "kernel=2 ceil_mode=true"},
    [TN_OP_AVG_POOL] = {"w", "kernel=2,3 padding=1 count_padding=false"},
    [TN_OP_CROSS_ENTROPY] = {"xi", ""},
    [TN_OP_CONCAT] = {"xxx", "axis=1"},
    [TN_OP_PAD] = {"x", "before=0,1 after=2,0"},
    [TN_OP_RESHAPE] = {"x", "shape=-1,2"},
    [TN_OP_BROADCAST_TO] = {"v", "shape=4,3"},
    [TN_OP_PERMUTE] = {"w", "axes=3,0,2,1"},
    [TN_OP_TRANSPOSE] = {"q", "axis0=0 axis1=-1"},
    [TN_OP_SLICE] = {"x", "axis=1 step=-2"},
    [TN_OP_UNSQUEEZE] = {"x", "axes=0,-1"},
    [TN_OP_UNIFORM] = {"", "shape=2,3 seed=5"},
    [TN_OP_NORMAL] = {"", "shape=4 dtype=f64"},
    [TN_OP_UNIFORM_FROM] = {"s", "shape=2,3"},
    [TN_OP_NORMAL_FROM] = {"s", "shape=4 dtype=f64"},
    [TN_OP_DROPOUT] = {"xs", "probability=0.25"},
    [TN_OP_EMPTY] = {"", "shape=0,2"},
    [TN_OP_ZEROS] = {"", "shape=3"},
    [TN_OP_ONES] = {"", "shape=3,1 dtype=i8"},
    [TN_OP_FULL] = {"", "shape=2 value=1.5"},
    [TN_OP_ARANGE] = {"", "stop=7"},
    [TN_OP_QUANTIZE] = {"x", "scheme=mxfp6"},
    [TN_OP_DEQUANTIZE] = {"q", "dtype=f16"},
};

sample_call sample_call_of(tn_op op)
{
    sample_call call = {.info.size = sizeof call.info};
    assert_ok(tn_op_describe(tn_op_name(op), &call.info));
    const char *usual = call.info.dtypes & TN_DTYPE_BIT(TN_F32) ? "xv" : "nn";
    const char *letters = calls[op][0] ? calls[op][0] : usual;
    call.attributes = calls[op][0] ? calls[op][1] : "";
    call.count = calls[op][0] ? (int32_t)strlen(letters) : call.info.min_inputs;
    for (int32_t i = 0; i < call.count; i++) {
        call.inputs[i] = input_for(letters[i]);
    }
    return call;
}
