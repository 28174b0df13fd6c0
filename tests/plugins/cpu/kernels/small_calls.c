/* Calls on both sides of the 256 elements up to which a kernel plans no walk, in random layouts. */
#include <math.h>

#include "samples.h"

static tn_shape draw_shape(void)
{
    const tn_shape edges[] = {TN_SHAPE(1),      TN_SHAPE(255),       TN_SHAPE(256),
                              TN_SHAPE(257),    TN_SHAPE(16, 16),    TN_SHAPE(256, 1),
                              TN_SHAPE(2, 128), TN_SHAPE(4, 4, 4, 4)};
    if (draw_int(0, 2) == 0) {
        return edges[draw_int(0, COUNT_OF(edges) - 1)];
    }
    return TN_SHAPE(draw_int(1, 3), draw_int(1, 6), draw_int(1, 18));
}

/* A sample that repeats along some axes of `shape`, with its values spelled out. */
static sample draw_broadcast(tn_dtype dtype, tn_shape shape)
{
    tn_shape own = shape;
    int64_t count = 1;
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        own.dims[axis] = draw_int(0, 2) ? shape.dims[axis] : 1;
        count *= shape.dims[axis];
    }
    const sample few = draw_sample(dtype, own, 0, 9);
    double *values = new_zeros(count);
    for (int64_t i = 0; i < count; i++) {
        int64_t rest = i, place = 0, step = 1;
        for (int32_t axis = shape.rank - 1; axis >= 0; rest /= shape.dims[axis--]) {
            place += rest % shape.dims[axis] % own.dims[axis] * step;
            step *= own.dims[axis];
        }
        values[i] = few.values[place];
    }
    return (sample){tn_broadcast_to(few.tensor, shape), values};
}

TEST(elementwise_ops_and_copies_are_exact)
{
    for (int round = 0; round < 600; round++) {
        const tn_dtype dtype = numeric_dtypes[round % 12];
        const tn_shape shape = draw_shape();
        const sample a = draw_broadcast(dtype, shape), b = draw_broadcast(dtype, shape);
        const int64_t count = tn_tensor_count(a.tensor);
        double *sums = new_zeros(count), *tripled = new_zeros(count), *least = new_zeros(count);
        for (int64_t i = 0; i < count; i++) {
            sums[i] = a.values[i] + b.values[i];
            tripled[i] = 3 * a.values[i];
            least[i] = fmin(a.values[i], b.values[i]);
        }
        assert_values(tn_add(a.tensor, b.tensor), sums, 0);
        assert_values(tn_mul_scalar(a.tensor, TN_INT(3)), tripled, 0);
        assert_values(tn_div_scalar(tn_mul_scalar(a.tensor, TN_INT(3)), TN_INT(3)), a.values, 0);
        assert_values(tn_where(tn_lt(a.tensor, b.tensor), a.tensor, b.tensor), least, 0);
        assert_values(tn_cast(a.tensor, numeric_dtypes[draw_int(0, 11)]), a.values, 0);
        tn_tensor *destination = draw_sample(dtype, shape, 10, 19).tensor;
        assert_ok(tn_assign(destination, b.tensor));
        assert_values(destination, b.values, 0);
        forget_samples();
    }
}

TEST(sums_along_the_middle_axis_are_exact)
{
    const int64_t edges[][3] = {{1, 1, 256}, {256, 1, 1}, {1, 256, 1},
                                {1, 257, 1}, {1, 2, 128}, {128, 2, 1}};
    for (size_t round = 0; round < 360; round++) {
        const int64_t drawn[] = {draw_int(1, 4), draw_int(1, 20), draw_int(1, 10)};
        const int64_t *dims = round < 12 * COUNT_OF(edges) ? edges[round / 12] : drawn;
        const sample x = draw_sample(numeric_dtypes[round % 12], tn_shape_make(3, dims), 0, 9);
        double *sums = new_zeros(dims[0] * dims[2]);
        for (int64_t i = 0; i < dims[0] * dims[1] * dims[2]; i++) {
            sums[i / (dims[1] * dims[2]) * dims[2] + i % dims[2]] += x.values[i];
        }
        assert_values(tn_sum(x.tensor, TN_LIST(1), false), sums, 0);
        forget_samples();
    }
}

/* A line that fits a vector has a way of its own. */
TEST(a_short_softmax_has_the_bits_of_a_padded_one)
{
    for (int64_t i = 0; i < (int64_t)FLOAT_DTYPES * 4; i++) {
        const int64_t length = 1 + i / FLOAT_DTYPES;
        const tn_dtype dtype = numeric_dtypes[i % FLOAT_DTYPES];
        const sample x = draw_sample(dtype, TN_SHAPE(draw_int(1, 99), length), -9, 9);
        tn_tensor *padded = tn_pad(x.tensor, TN_LIST(0, 0), TN_LIST(0, 20), TN_FLOAT(-INFINITY));
        const double *expected = values_of(tn_slice(tn_softmax(padded, 1), 1, 0, length, 1));
        assert_values(tn_softmax(x.tensor, 1), expected, 0);
        forget_samples();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(elementwise_ops_and_copies_are_exact),
        SAMPLE_TEST(sums_along_the_middle_axis_are_exact),
        SAMPLE_TEST(a_short_softmax_has_the_bits_of_a_padded_one),
    };
    return RUN_ON_EACH_ISA(tests);
}
