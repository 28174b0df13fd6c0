/* Seeded random graphs of elementwise ops, views and writes in place give eager's bits. */
#include <stdlib.h>

#include "twins.h"

enum { MOST_VALUES = 200, STATES = 3 };

#define PICK(array) ((array)[draw_int(0, COUNT_OF(array) - 1)])

static int64_t trials = 400;

/* All tensors of one graph have the same rank-3 shape, or one that broadcasts to it. */
static struct {
    tn_shape shape;
    tn_dtype usual;
    twin values[MOST_VALUES], states[STATES];
    int count;
} graph;

static tn_dtype draw_dtype(void)
{
    const int64_t choice = draw_int(0, 40);
    return choice < 12 ? numeric_dtypes[choice] : choice == 12 ? TN_BOOL : graph.usual;
}

/* A view of the same shape, which can be written. Its first and last axes may be equally long. */
static twin draw_view(twin x)
{
    const tn_shape shape = tn_tensor_shape(x.of[EAGER]);
    const int64_t choice = draw_int(0, 24);
    if (choice < 3) {
        return BOTH(tn_flip(IT(x), TN_AXES(choice)));
    }
    return choice == 3 && shape.dims[0] == shape.dims[2] ? BOTH(tn_transpose(IT(x), 0, 2)) : x;
}

static twin draw_input(tn_dtype dtype)
{
    tn_shape shape = graph.shape;
    const int64_t choice = draw_int(0, 5);
    const int axis = (int)draw_int(0, 2);
    for (int i = 0; choice < 2 && i < 3; i++) {
        shape.dims[i] = draw_int(0, 1) ? 1 : shape.dims[i];
    }
    const int64_t length = shape.dims[axis], step = draw_int(1, 2);
    if (choice == 2) {
        shape.dims[axis] = length * step + 1;
    } else if (choice == 3) {
        shape.dims[axis] = shape.dims[2];
        shape.dims[2] = length;
    }
    twin x = twin_input(draw_values(dtype, shape, true));
    return choice == 2   ? BOTH(tn_slice(IT(x), axis, 1, 1 + length * step, step))
           : choice == 3 ? BOTH(tn_transpose(IT(x), axis, 2))
                         : x;
}

/* Recent values are likelier, so that chains grow long. */
static twin draw_value(void)
{
    const int64_t choice = draw_int(0, 7);
    return draw_view(
        choice == 0 ? PICK(graph.states)
                    : graph.values[draw_int(choice < 3 ? 0 : graph.count - 1, graph.count - 1)]);
}

static twin draw_operand(tn_dtype dtype)
{
    const twin x = draw_int(0, 2) ? draw_value() : draw_input(dtype);
    return BOTH(tn_cast(IT(x), dtype));
}

/* An op that does not take the dtype leaves `x` as it is. */
#define IF_DEFINED(x, expression) (side = EAGER, (expression) ? BOTH(expression) : (x))

static twin draw_unary(twin x)
{
    static tn_tensor *(*const ops[])(const tn_tensor *) = {
        tn_neg,   tn_abs,   tn_square, tn_relu, tn_sqrt, tn_rsqrt, tn_recip, tn_sign,
        tn_floor, tn_round, tn_isnan,  tn_not,  tn_exp,  tn_tanh,  tn_log,   tn_sigmoid,
        tn_sin,   tn_erf,   tn_isinf,  tn_silu, tn_mish, tn_ceil,  tn_log1p, tn_softplus};
    const int64_t choice = draw_int(-4, COUNT_OF(ops) - 1), bound = draw_int(1, 3);
    return IF_DEFINED(x, choice >= 0    ? ops[choice](IT(x))
                         : choice == -1 ? tn_clip(IT(x), TN_INT(0), TN_INT(bound))
                         : choice == -2 ? tn_leaky_relu(IT(x), 0.1 * (double)bound)
                         : choice == -3 ? tn_gelu(IT(x), bound == 1)
                                        : tn_scalar_sub(TN_INT(bound), IT(x)));
}

static twin draw_binary(twin x)
{
    static tn_tensor *(*const ops[])(const tn_tensor *, const tn_tensor *) = {
        tn_add, tn_sub, tn_mul, tn_div, tn_maximum, tn_minimum, tn_pow, tn_rem, tn_floor_div,
        tn_eq,  tn_lt,  tn_gt,  tn_ge,  tn_xor,     tn_and,     tn_shl, tn_shr, tn_atan2};
    const int64_t choice = draw_int(0, draw_int(0, 1) ? 5 : COUNT_OF(ops) - 1);
    const twin y = draw_operand(tn_tensor_dtype(x.of[EAGER]));
    return draw_int(0, 1) ? IF_DEFINED(x, ops[choice](IT(x), IT(y)))
                          : IF_DEFINED(x, ops[choice](IT(y), IT(x)));
}

static twin draw_with_scalar(twin x)
{
    static tn_tensor *(*const ops[])(const tn_tensor *, tn_scalar) = {
        tn_add_scalar, tn_mul_scalar, tn_div_scalar, tn_pow_scalar,
        tn_gt_scalar,  tn_le_scalar,  tn_rem_scalar, tn_maximum_scalar};
    const int64_t choice = draw_int(0, COUNT_OF(ops) - 1);
    const bool real = tn_dtype_kind(tn_tensor_dtype(x.of[EAGER])) == TN_KIND_FLOAT;
    const tn_scalar scalar = real && draw_int(0, 1) ? TN_FLOAT(0.37) : TN_INT(draw_int(0, 3));
    return IF_DEFINED(x, ops[choice](IT(x), scalar));
}

/* To state, to a local, or to a part of either. */
static twin draw_write(twin x)
{
    const twin whole = draw_int(0, 2) ? PICK(graph.states) : BOTH(tn_ones_like(IT(x)));
    const twin destination = draw_view(whole);
    const tn_dtype dtype = tn_tensor_dtype(whole.of[EAGER]);
    const twin source = draw_int(0, 5) ? BOTH(tn_cast(IT(x), dtype)) : draw_input(dtype);
    if (draw_int(0, 5)) {
        ASSIGN(IT(destination), IT(source));
    } else {
        const int64_t end = graph.shape.dims[2];
        ASSIGN(tn_slice(IT(destination), 2, 0, end, 2),
               tn_slice(tn_broadcast_to(IT(source), graph.shape), 2, 0, end, 2));
    }
    return whole;
}

static twin draw_node(twin x)
{
    const int64_t choice = draw_int(0, 11);
    if (choice == 0) {
        const twin condition = draw_operand(TN_BOOL);
        const twin other = draw_operand(tn_tensor_dtype(x.of[EAGER]));
        return BOTH(tn_where(IT(condition), IT(x), IT(other)));
    }
    if (choice < 3) {
        const tn_dtype dtype = draw_dtype();
        return BOTH(tn_cast(IT(x), dtype));
    }
    return choice < 5    ? draw_unary(x)
           : choice < 8  ? draw_binary(x)
           : choice < 10 ? draw_with_scalar(x)
                         : draw_write(x);
}

static void draw_graph(void)
{
    static const tn_shape shapes[] = {
        {3, {1, 1, 1}},   {3, {2, 3, 2}},   {3, {5, 4, 5}},    {3, {1, 1, 333}}, {3, {40, 2, 40}},
        {3, {3, 300, 3}}, {3, {500, 3, 2}}, {3, {2, 3, 1100}}, {3, {7, 9, 100}}, {3, {90, 1, 90}}};
    graph.shape = PICK(shapes);
    graph.usual = numeric_dtypes[draw_int(0, 1) ? 0 : draw_int(0, 11)];
    for (int i = 0; i < STATES; i++) {
        graph.states[i] = twin_state(draw_values(draw_dtype(), graph.shape, true));
    }
    const twin first = draw_input(graph.usual);
    graph.values[0] = BOTH(tn_broadcast_to(IT(first), graph.shape));
    const int64_t length = draw_int(2, draw_int(0, 3) ? 12 : 80);
    for (graph.count = 1; graph.count <= length; graph.count++) {
        graph.values[graph.count] = draw_node(draw_value());
        if (graph.count == length || draw_int(0, 3) == 0) {
            twin_output(graph.values[graph.count], 0);
        }
    }
}

TEST(random_graphs_give_the_bits_of_eager_code)
{
    int64_t nodes = 0, grouped = 0;
    for (int64_t i = 0; i < trials; i++) {
        twins_begin();
        draw_graph();
        const tn_program_info info = twins_check();
        nodes += info.nodes;
        grouped += info.grouped_nodes;
    }
    assert_true(grouped > nodes * 2 / 3);
}

/* An argument is the number of graphs. */
int main(int argc, char **argv)
{
    trials = argc > 1 ? strtoll(argv[1], NULL, 10) : trials;
    const struct CMUnitTest tests[] = {SAMPLE_TEST(random_graphs_give_the_bits_of_eager_code)};
    return RUN_ON_EACH_ISA(tests);
}
