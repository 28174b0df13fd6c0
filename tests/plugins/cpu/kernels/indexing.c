/* take, gather, scatter, index_add, nonzero, tril and triu against plain loops. */
#include <stdio.h>

#include "samples.h"

typedef struct sizes {
    int64_t outer, length, count, inner;
} sizes;

static void check_indexing(tn_dtype dtype, sizes s, bool is_list)
{
    const tn_shape picked_shape = TN_SHAPE(s.outer, s.count, s.inner);
    const sample x = draw_sample(dtype, TN_SHAPE(s.outer, s.length, s.inner), -99, 99);
    const sample values = draw_sample(dtype, picked_shape, -99, 99);
    const sample indices =
        draw_sample(draw_int(0, 1) ? TN_I64 : TN_I32, is_list ? TN_SHAPE(s.count) : picked_shape,
                    -s.length, s.length - 1);
    const int64_t total = tn_tensor_count(x.tensor);
    double *picked = new_zeros(s.outer * s.count * s.inner);
    double *set = new_zeros(total), *added = new_zeros(total);
    for (int64_t i = 0; i < total; i++) {
        set[i] = added[i] = x.values[i];
    }
    for (int64_t i = 0; i < s.outer * s.count * s.inner; i++) {
        const int64_t index = (int64_t)indices.values[is_list ? i / s.inner % s.count : i];
        const int64_t row = i / s.inner / s.count * s.length + (index + s.length) % s.length;
        const int64_t at = row * s.inner + i % s.inner;
        picked[i] = x.values[at];
        set[at] = values.values[i];
        added[at] += values.values[i];
    }
    if (is_list) {
        assert_values(tn_take(x.tensor, indices.tensor, 1), picked, 0);
        assert_values(tn_index_add(x.tensor, indices.tensor, values.tensor, 1), added, 0);
    } else {
        assert_values(tn_gather(x.tensor, indices.tensor, 1), picked, 0);
        assert_values(tn_scatter(x.tensor, indices.tensor, values.tensor, 1, false), set, 0);
        assert_values(tn_scatter(x.tensor, indices.tensor, values.tensor, 1, true), added, 0);
    }
    forget_samples();
}

TEST(indices_pick_set_and_add_in_every_dtype_and_layout)
{
    for (int round = 0; round < 480; round++) {
        const sizes s = {draw_int(1, 3), draw_int(1, 9), draw_int(1, 20),
                         round % 5 ? draw_int(1, 20) : 1};
        check_indexing(numeric_dtypes[round % 12], s, round % 24 < 12);
    }
}

/* The sums grow far past what f16 and bf16 count exactly, so they show a second rounding. */
TEST(threads_keep_the_order_of_duplicates_and_halves_round_once)
{
    const sizes cases[] = {{1, 5, 100, 700}, {1, 3, 40000, 1}, {50, 300, 40, 9}};
    for (size_t i = 0; i < COUNT_OF(cases) * FLOAT_DTYPES * 2; i++) {
        check_indexing(numeric_dtypes[i % FLOAT_DTYPES], cases[i / 8], i % 8 < 4);
    }
}

TEST(rows_are_taken_into_a_result_larger_than_the_cache)
{
    tn_tensor *x = tn_uniform(TN_SHAPE(3, 1001), 1, NULL);
    tn_tensor *indices =
        tn_rem_scalar(tn_arange(TN_INT(0), TN_INT(4500), TN_INT(1), NULL), TN_INT(3));
    tn_tensor *taken = tn_reshape(tn_take(x, indices, 0), TN_SHAPE(-1, 3, 1001));
    assert_values(tn_all(tn_eq(taken, x), TN_ALL_AXES, false), (double[]){1}, 0);
}

TEST(an_index_out_of_range_is_named_with_the_size)
{
    const int64_t bad[] = {7, -8, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < 2 * COUNT_OF(bad); i++) {
        const int64_t inner = i % 2 ? 1 : 16, count = 30000;
        int64_t *list = (int64_t *)new_zeros(count);
        list[count - 1 - i] = bad[i / 2];
        tn_tensor *indices =
            tn_from_bytes(list, count * 8, TN_SHAPE(count), TN_OPTIONS(.dtype = TN_I64));
        tn_tensor *grid =
            tn_broadcast_to(tn_reshape(indices, TN_SHAPE(count, 1)), TN_SHAPE(count, inner));
        tn_tensor *x = tn_ones(TN_SHAPE(7, inner), NULL),
                  *values = tn_ones(TN_SHAPE(count, inner), NULL);
        char message[96];
        snprintf(message, sizeof message, "index %lld is out of range for an axis of size 7",
                 (long long)bad[i / 2]);
        assert_refused(tn_take(x, indices, 0), TN_ERR_INDEX, message);
        assert_refused(tn_gather(x, grid, 0), TN_ERR_INDEX, message);
        assert_refused(tn_scatter(x, grid, values, 0, false), TN_ERR_INDEX, message);
        assert_refused(tn_index_add(x, indices, values, 0), TN_ERR_INDEX, message);
    }
}

TEST(nonzero_lists_positions_in_row_major_order)
{
    const tn_shape shapes[] = {TN_SHAPE(70), TN_SHAPE(3, 1, 5, 2), TN_SHAPE(50, 31, 43)};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        const tn_shape shape = shapes[i / 2];
        const sample x = draw_sample(TN_I32, shape, 0, i % 2 ? 1 : 20);
        double *expected = new_zeros(tn_tensor_count(x.tensor) * shape.rank);
        int64_t found = 0;
        for (int64_t at = 0; at < tn_tensor_count(x.tensor); at++) {
            for (int64_t axis = shape.rank - 1, rest = at; x.values[at] == 1 && axis >= 0; axis--) {
                expected[found * shape.rank + axis] = (double)(rest % shape.dims[axis]);
                rest /= shape.dims[axis];
            }
            found += x.values[at] == 1;
        }
        tn_tensor *positions = tn_nonzero(tn_eq_scalar(x.tensor, TN_INT(1)));
        assert_int_equal(tn_tensor_dim(positions, 0), found);
        assert_values(positions, expected, 0);
    }
}

TEST(triangles_keep_one_side_of_any_diagonal)
{
    const int64_t diagonals[] = {INT64_MIN, -30, -3, -1, 0, 1, 4, 30, INT64_MAX};
    for (size_t round = 0; round < 108; round++) {
        const int64_t rows = draw_int(1, 12), columns = draw_int(1, 20);
        const int64_t diagonal = diagonals[round / 12], count = 2 * rows * columns;
        const sample x = draw_sample(numeric_dtypes[round % 12], TN_SHAPE(2, rows, columns), 1, 99);
        double *lower = new_zeros(count), *upper = new_zeros(count);
        for (int64_t i = 0; i < count; i++) {
            const int64_t above = i % columns - i / columns % rows;
            lower[i] = above <= diagonal ? x.values[i] : 0;
            upper[i] = above >= diagonal ? x.values[i] : 0;
        }
        assert_values(tn_tril(x.tensor, diagonal), lower, 0);
        assert_values(tn_triu(x.tensor, diagonal), upper, 0);
        forget_samples();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(indices_pick_set_and_add_in_every_dtype_and_layout),
        SAMPLE_TEST(threads_keep_the_order_of_duplicates_and_halves_round_once),
        SAMPLE_TEST(rows_are_taken_into_a_result_larger_than_the_cache),
        SAMPLE_TEST(an_index_out_of_range_is_named_with_the_size),
        SAMPLE_TEST(nonzero_lists_positions_in_row_major_order),
        SAMPLE_TEST(triangles_keep_one_side_of_any_diagonal),
    };
    return RUN_ON_EACH_ISA(tests);
}
