/* An f32 angle loses a digit for each digit of its position, and a device may lack f64. So an angle
 * is first an i64 that counts 2^-64 of a turn, from which whole turns vanish as the product wraps.
 */
#include "ops/compose/rope.h"
#include "ops/compose/operands.h"
#include "ops/compose/tables.h"
#include "ops/run/indices.h"

#include <math.h>
#include <stdlib.h>

/* The angle by which each pair turns from one position to the next. */
static tn_tensor *turns_per_position(tn_device *device, double base, int64_t pairs)
{
    int64_t *turns = calloc((size_t)pairs, sizeof *turns);
    if (!turns) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for the frequencies");
    }
    for (int64_t i = 0; i < pairs; i++) {
        turns[i] = llround(pow(base, -(double)i / (double)pairs) * (0x1p63 / M_PI));
    }
    tn_tensor *table = tn_from_bytes(turns, (size_t)pairs * sizeof *turns, TN_SHAPE(pairs),
                                     TN_OPTIONS(.device = device, .dtype = TN_I64));
    free(turns);
    return table;
}

/* From -pi to pi. */
static tn_tensor *angles_of(const op_request *request, int64_t pairs)
{
    tn_tensor *positions = tn_unsqueeze(as_dtype(request->inputs[1], TN_I64), TN_AXES(-1));
    tn_tensor *turns =
        tn_mul(positions, turns_per_position(request->device, request->args->attrs.base, pairs));
    return tn_mul_scalar(tn_cast(turns, request->dtype), TN_FLOAT(M_PI / 0x1p63));
}

/* The halves are flattened first, since they may have the highest rank already. */
static tn_tensor *interleave(const tn_tensor *first, const tn_tensor *second, tn_shape shape)
{
    const tn_tensor *lines[] = {tn_reshape(first, TN_SHAPE(-1)), tn_reshape(second, TN_SHAPE(-1))};
    return tn_reshape(tn_stack(lines, 2, 1), shape);
}

static tn_tensor *turn(const op_request *request, const tn_tensor *cosine, const tn_tensor *sine)
{
    const tn_tensor *x = request->inputs[0];
    const tn_attrs *attrs = &request->args->attrs;
    int64_t size = attrs->rotary_size, pairs = size / 2, step = attrs->interleaved ? 2 : 1;
    tn_tensor *a = tn_slice(x, -1, 0, pairs * step, step);
    tn_tensor *b = tn_slice(x, -1, attrs->interleaved ? 1 : pairs, size, step);
    const tn_tensor *parts[] = {tn_sub(tn_mul(a, cosine), tn_mul(b, sine)),
                                tn_add(tn_mul(b, cosine), tn_mul(a, sine)),
                                tn_slice(x, -1, size, INT64_MAX, 1)};
    if (!attrs->interleaved) {
        return tn_concat(parts, 3, -1);
    }
    tn_shape turned = request->results[0].shape;
    bool is_all = turned.dims[turned.rank - 1] == size;
    turned.dims[turned.rank - 1] = size;
    tn_tensor *both = interleave(parts[0], parts[1], turned);
    return is_all ? both : tn_concat((const tn_tensor *[]){both, parts[2]}, 2, -1);
}

tn_tensor *rope_by_turns(const op_request *request)
{
    tn_tensor *angles = angles_of(request, request->args->attrs.rotary_size / 2);
    tn_tensor *cosine = tn_cos(angles);
    return turn(request, cosine, tn_sin(angles));
}

/* `function` of the angle of each position and pair, in the dtype of x. */
static tn_tensor *table_of(const op_request *request, const int64_t *positions,
                           double (*function)(double))
{
    const tn_operand *given = input_view(request, 1);
    int64_t pairs = request->args->attrs.rotary_size / 2;
    tn_shape shape = tn_shape_make(given->rank, given->dims);
    shape.dims[shape.rank++] = pairs;
    double *table = calloc((size_t)(given->count * pairs) + 1, sizeof *table);
    if (!table) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for the angles");
    }
    for (int64_t i = 0; i < pairs; i++) {
        double frequency = pow(request->args->attrs.base, -(double)i / (double)pairs);
        for (int64_t at = 0; at < given->count; at++) {
            table[at * pairs + i] = function((double)positions[at] * frequency);
        }
    }
    tn_tensor *tensor = table_of_reals(request->inputs[0], table, shape);
    free(table);
    return tensor;
}

tn_tensor *rope_by_tables(const op_request *request)
{
    int64_t *positions = indices_read_input(request);
    tn_tensor *cosine = positions ? table_of(request, positions, cos) : NULL;
    tn_tensor *sine = cosine ? table_of(request, positions, sin) : NULL;
    free(positions);
    return turn(request, cosine, sine);
}
