#include "tile.h"

#include "sums.h"

_Static_assert(PANEL_BYTES / 2 == VECTOR_BYTES, "a panel is two vectors wide");

/* The constants that make an instance of the loop. */
typedef struct tile_form {
    tn_dtype stored; /* of b */
    bool packed;
    int vectors; /* of a row of c: two for each panel */
} tile_form;

enum { MOST_VECTORS = 4 };

/* Adds the products of one column of a and one row of b. */
CPU_INLINE void add_products(tile_form form, int rows, vf32 sums[][MOST_VECTORS], const char *a,
                             int64_t a_row, const char *b, int64_t b_panel)
{
    const tn_dtype sum = sum_dtype(form.stored);
    const int64_t half_row = sum_lanes(sum) * cpu_dtype_size(form.stored);
    /* The registers left over from the sums hold either a whole row of b or a whole column of a. */
    const int held = form.vectors == 2 ? 2 : 1;
#pragma GCC unroll 4
    for (int first = 0; first < form.vectors; first += held) {
#pragma GCC unroll 16
        for (int n = 0; n < rows * held; n++) {
            const int64_t i = n / held, j = first + n % held;
            const vf32 part = sums_load(form.stored, b + j / 2 * b_panel + j % 2 * half_row);
            sums[i][j] = sums_fma(sum, sums_broadcast(sum, a + i * a_row), part, sums[i][j]);
        }
    }
}

#ifdef VECTOR_NEON
/* sum + a * b[lane], for a constant lane. With the intrinsic, GCC moves sums between registers. */
CPU_INLINE vf32 fma_by_lane(vf32 sum, vf32 a, vf32 b, int lane)
{
    if (lane == 0) {
        __asm__("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(sum) : "w"(a), "w"(b));
    } else if (lane == 1) {
        __asm__("fmla %0.4s, %1.4s, %2.s[1]" : "+w"(sum) : "w"(a), "w"(b));
    } else if (lane == 2) {
        __asm__("fmla %0.4s, %1.4s, %2.s[2]" : "+w"(sum) : "w"(a), "w"(b));
    } else {
        __asm__("fmla %0.4s, %1.4s, %2.s[3]" : "+w"(sum) : "w"(a), "w"(b));
    }
    return sum;
}

/* add_products for four columns of an f32 a. A multiplication takes its factor from any
 * lane, so a dense row of a needs one load for all of them. */
CPU_INLINE void add_products_by_lane(tile_form form, int rows, vf32 sums[][MOST_VECTORS],
                                     const char *a, int64_t a_row, const char *b, int64_t b_row,
                                     int64_t b_panel)
{
    const int64_t half_row = VF32_LANES * cpu_dtype_size(form.stored);
    vf32 factors[TALL_TILE_ROWS];
#pragma GCC unroll 8
    for (int i = 0; i < rows; i++) {
        factors[i] = vf32_load((const float *)(a + i * a_row));
    }
#pragma GCC unroll 4
    for (int lane = 0; lane < VF32_LANES; lane++, b += b_row) {
#pragma GCC unroll 16
        for (int n = 0; n < rows * form.vectors; n++) {
            const int64_t i = n % rows, j = n / rows;
            const vf32 part = sums_load(form.stored, b + j / 2 * b_panel + j % 2 * half_row);
            sums[i][j] = fma_by_lane(sums[i][j], part, factors[i], lane);
        }
    }
}
#endif

CPU_INLINE void fetch_ahead(tile_form form, const char *ahead, int64_t step, int64_t b_panel)
{
#pragma GCC unroll 2
    for (int j = 0; j < form.vectors; j += 2, ahead += b_panel) {
        __builtin_prefetch(ahead, 0, 2);
        if (PANEL_BYTES > 64 && !needs_widening(form.stored)) {
            __builtin_prefetch(ahead + step / 2, 0, 2);
        }
    }
}

/* Adding the start last keeps the error of a long sum that of its blocks. */
CPU_INLINE void store_sums(tile_form form, int rows, vf32 sums[][MOST_VECTORS], const tile *t,
                           int64_t first)
{
    const tn_dtype sum = sum_dtype(form.stored);
    const int64_t c_row = t->c_row;
    char *c = t->c + first * c_row;
    if (t->start) {
#pragma GCC unroll 16
        for (int n = 0; n < rows * form.vectors; n++) {
            const int64_t i = n / form.vectors, j = n % form.vectors;
            const char *start = t->start + (first + i) * t->start_row + j * VECTOR_BYTES;
            sums[i][j] = sums_add(sum, sums[i][j], sums_load(sum, start));
        }
    }
#pragma GCC unroll 16
    for (int n = 0; n < rows * form.vectors; n++) {
        const int64_t i = n / form.vectors, j = n % form.vectors;
        vf32_store((float *)(c + i * c_row + j * VECTOR_BYTES), sums[i][j]);
    }
}

CPU_INLINE void multiply_rows(tile_form form, int rows, const tile *t, int64_t first)
{
    vf32 sums[TALL_TILE_ROWS][MOST_VECTORS];
    const int64_t a_row = t->a_row, a_column = t->a_column, b_row = t->b_row, b_panel = t->b_panel;
    const int64_t ahead_step = t->ahead_step;
    const char *a = t->a + first * a_row, *b = t->b, *ahead = t->ahead;
#pragma GCC unroll 8
    for (int i = 0; i < rows; i++) {
        sums[i][0] = sums[i][1] = sums[i][2] = sums[i][3] = (vf32){0};
        __builtin_prefetch(t->c + (first + i) * t->c_row + PANEL_BYTES - 1, 1);
    }
    int64_t k = t->depth;
#ifdef VECTOR_NEON
    if (sum_dtype(form.stored) == TN_F32 && a_column == sizeof(float)) {
        for (; k >= 4; k -= 4, a += VECTOR_BYTES, b += 4 * b_row) {
            if (form.packed) {
                fetch_ahead(form, ahead, ahead_step, b_panel);
                fetch_ahead(form, ahead + 2 * ahead_step, ahead_step, b_panel);
                ahead += 4 * ahead_step;
            }
            add_products_by_lane(form, rows, sums, a, a_row, b, b_row, b_panel);
        }
    }
#endif
#pragma GCC unroll 2
    for (; k > 0; k--, a += a_column, b += b_row) {
        if (form.packed) {
            fetch_ahead(form, ahead, ahead_step, b_panel);
            ahead += ahead_step;
        }
        add_products(form, rows, sums, a, a_row, b, b_panel);
    }
    store_sums(form, rows, sums, t, first);
}

/* Takes as many of `rows` as it has code for, and says how many that were. */
CPU_INLINE int64_t multiply_some(tile_form form, const tile *t, int64_t first, int64_t rows)
{
    const bool is_float = cpu_dtype_in(form.stored, TN_DTYPES_FLOAT);
    const bool has_many = is_float && form.vectors == 2;
    const bool has_tall = has_many && form.packed && TALL_TILE_ROWS > TILE_ROWS;
    if (has_tall && rows == TALL_TILE_ROWS) {
        multiply_rows(form, TALL_TILE_ROWS, t, first);
    } else if (has_tall && rows == TALL_TILE_ROWS - 1) {
        multiply_rows(form, TALL_TILE_ROWS - 1, t, first);
    } else if (has_many && rows == TILE_ROWS) {
        multiply_rows(form, TILE_ROWS, t, first);
    } else if (has_many && rows == 5) {
        multiply_rows(form, 5, t, first);
    } else if (has_many && rows == 4) {
        multiply_rows(form, 4, t, first);
    } else if (is_float && rows == 3) {
        multiply_rows(form, 3, t, first);
    } else if (rows >= 2) {
        multiply_rows(form, 2, t, first);
        return 2;
    } else {
        multiply_rows(form, 1, t, first);
    }
    return rows;
}

CPU_INLINE void multiply(tile_form form, const tile *t)
{
    for (int64_t row = 0; row < t->rows;) {
        row += multiply_some(form, t, row,
                             form.packed ? tall_tile_next_rows(t->rows - row)
                                         : tile_next_rows(t->rows - row));
    }
}

#define TILE_INSTANCE(name, stored, packed, vectors)                                               \
    static void name##_##stored(const tile *t)                                                     \
    {                                                                                              \
        multiply((tile_form){TN_##stored, packed, vectors}, t);                                    \
    }
#define PACKED_INSTANCES(stored)                                                                   \
    TILE_INSTANCE(one_packed, stored, true, 2) TILE_INSTANCE(two_packed, stored, true, 4)
TILE_INSTANCE(multiply, F32, false, 2)
TILE_INSTANCE(multiply, F64, false, 2)
TILE_INSTANCE(multiply, U32, false, 2)
TILE_INSTANCE(multiply, U64, false, 2)
PACKED_INSTANCES(F32)
PACKED_INSTANCES(F64)
PACKED_INSTANCES(F16)
PACKED_INSTANCES(BF16)

tile_fn tile_kernel(tn_dtype dtype)
{
    static const tile_fn kernels[TN_DTYPE_COUNT] = {[TN_F32] = multiply_F32,
                                                    [TN_F64] = multiply_F64,
                                                    [TN_U32] = multiply_U32,
                                                    [TN_U64] = multiply_U64};
    return kernels[sum_dtype(dtype)];
}

tile_fn tile_packed_kernel(tn_dtype stored, int64_t panels)
{
    static const tile_fn kernels[TN_DTYPE_COUNT][2] = {
        [TN_F32] = {one_packed_F32, two_packed_F32},
        [TN_F64] = {one_packed_F64, two_packed_F64},
        [TN_F16] = {one_packed_F16, two_packed_F16},
        [TN_BF16] = {one_packed_BF16, two_packed_BF16}};
    return kernels[stored][panels - 1];
}

/* Reads each dense row of b once, from end to end. `step` is one vector of it, in bytes. */
CPU_INLINE void pack_dense_rows(tn_dtype stored, char *to, const char *b, int64_t row_bytes,
                                int64_t depth, int64_t panels)
{
    const int64_t step = VF32_LANES * cpu_dtype_size(stored);
    for (int64_t k = 0; k < depth; k++, b += row_bytes, to += PANEL_BYTES) {
        for (int64_t i = 0; i < panels; i++) {
            float *row = (float *)(to + i * depth * PANEL_BYTES);
            __builtin_prefetch(b + 4 * row_bytes + 2 * i * step);
            vf32_store(row, sums_load(stored, b + 2 * i * step));
            vf32_store(row + VF32_LANES, sums_load(stored, b + (2 * i + 1) * step));
        }
    }
}

void panels_pack(char *to, matrix b, tn_dtype dtype, int64_t depth, int64_t columns)
{
    const int64_t width = panel_columns(dtype), row_bytes = b.row_stride * cpu_dtype_size(dtype);
    int64_t done = b.column_stride == 1 ? columns / width : 0;
    if (dtype == TN_F16) {
        pack_dense_rows(TN_F16, to, b.data, row_bytes, depth, done);
    } else if (dtype == TN_BF16) {
        pack_dense_rows(TN_BF16, to, b.data, row_bytes, depth, done);
    } else if (!needs_widening(dtype)) {
        pack_dense_rows(TN_F32, to, b.data, row_bytes, depth, done);
    } else {
        done = 0;
    }
    for (; done * width < columns; done++) {
        char *panel = to + done * depth * PANEL_BYTES;
        const int64_t count = cpu_min(width, columns - done * width);
        if (count < width) {
            memset(panel, 0, (size_t)(depth * PANEL_BYTES));
        }
        matrix_widen(panel, width, matrix_from(b, dtype, 0, done * width), dtype, depth, count);
    }
}
