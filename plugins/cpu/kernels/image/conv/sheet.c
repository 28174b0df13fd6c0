#include "sheet.h"

#include "kernels/product/sums.h"
#include "kernels/simd/pairs.h"

/* With SSE2, terms take so long that the processor fetches in time by itself, and two at a time
 * would need more registers than there are. */
#if VECTOR_BYTES == 16 && defined(VECTOR_X86)
#define FETCHES false
#else
#define FETCHES true
#endif

/* The part of a sheet that is summed in registers. */
typedef struct tile {
    const char *a, *b, *bias, *column_bias;
    char *c;
    int64_t panel_rows;
    int64_t last_words; /* of c's last vector */
    /* With each stretch, a line is fetched for each row. */
    const char *fetch;
    int64_t fetch_row, fetch_step;
} tile;

/* The constants that make an instance of the loop. */
typedef struct form {
    sheet_terms terms;
    int rows, vectors;
} form;

CPU_INLINE tn_dtype sum_of(sheet_terms terms)
{
    return terms == TERMS_F64 ? TN_F64 : TN_F32;
}

CPU_INLINE vf32 multiply_add(sheet_terms terms, vf32 a, vf32 b, vf32 c)
{
    return terms == TERMS_PAIRS ? pairs_multiply_add(c, (vu32)a, (vu32)b)
                                : sums_fma(sum_of(terms), a, b, c);
}

/* It need not be aligned as a float is. */
CPU_INLINE vf32 pair_at(const char *from)
{
    int32_t pair = 0;
    memcpy(&pair, from, sizeof pair);
    return (vf32)vi32_splat(pair);
}

CPU_INLINE void add_products(form f, vf32 sums[][SHEET_VECTORS], const char *a, int64_t a_row,
                             const char *b)
{
    vf32 row[SHEET_VECTORS];
#pragma GCC unroll 3
    for (int64_t j = 0; j < f.vectors; j++) {
        row[j] = vf32_load((const float *)(b + j * VECTOR_BYTES));
    }
#pragma GCC unroll 8
    for (int64_t i = 0; i < f.rows; i++) {
        const vf32 factor = f.terms == TERMS_PAIRS ? pair_at(a + i * a_row)
                                                   : sums_broadcast(sum_of(f.terms), a + i * a_row);
#pragma GCC unroll 3
        for (int64_t j = 0; j < f.vectors; j++) {
            sums[i][j] = multiply_add(f.terms, factor, row[j], sums[i][j]);
        }
    }
}

/* The next row of c. Left to itself, GCC works out every address first, and spills them. */
CPU_INLINE char *next_row(char *c, int64_t c_row)
{
    c += c_row;
    __asm__("" : "+r"(c));
    return c;
}

/* Adding c last keeps the error of a long sum that of its blocks. */
CPU_INLINE void store_sums(form f, vf32 sums[][SHEET_VECTORS], char *c, int64_t c_row, bool add,
                           const cpu_finish *finish)
{
#pragma GCC unroll 8
    for (int64_t i = 0; i < f.rows; i++, c = next_row(c, c_row)) {
#pragma GCC unroll 3
        for (int64_t j = 0; j < f.vectors; j++) {
            char *to = c + j * VECTOR_BYTES;
            vf32 sum = sums[i][j];
            sum = add ? sums_add(sum_of(f.terms), sum, load_words(to, VF32_LANES)) : sum;
            store_words(to, VF32_LANES, finish ? finished(finish, sum, to, VF32_LANES) : sum);
        }
    }
}

/* Sums that end within a vector are rare, so they go through memory to code that all forms share.
 */
static CPU_NOINLINE void store_edge(const sheet *s, char *c, const vf32 *sums, int64_t rows,
                                    int64_t vectors, int64_t last_words)
{
    for (int64_t i = 0; i < rows; i++, c += s->c_row) {
        for (int64_t j = 0; j < vectors; j++) {
            const int64_t words = j == vectors - 1 ? last_words : VF32_LANES;
            char *to = c + j * VECTOR_BYTES;
            vf32 sum = *sums++;
            sum = s->add ? sums_add(sum_of(s->terms), sum, load_words(to, words)) : sum;
            store_words(to, words, s->finish ? finished(s->finish, sum, to, words) : sum);
        }
    }
}

CPU_INLINE void start_sums(form f, vf32 sums[][SHEET_VECTORS], const tile *t)
{
    const tn_dtype sum = sum_of(f.terms);
    if (t->bias) {
#pragma GCC unroll 24
        for (int64_t n = 0; n < (int64_t)f.rows * f.vectors; n++) {
            sums[n / f.vectors][n % f.vectors] =
                sums_broadcast(sum, t->bias + n / f.vectors * sum_size(sum));
        }
        return;
    }
#pragma GCC unroll 3
    for (int64_t j = 0; j < f.vectors; j++) {
        const vf32 start =
            t->column_bias ? sums_load(sum, t->column_bias + j * VECTOR_BYTES) : (vf32){0};
#pragma GCC unroll 8
        for (int64_t i = 0; i < f.rows; i++) {
            sums[i][j] = start;
        }
    }
}

CPU_INLINE void multiply_tile(form f, const sheet *s, const tile *t)
{
    const int64_t size = sum_size(sum_of(f.terms)), b_row = (int64_t)f.vectors * VECTOR_BYTES;
    const int64_t a_row = s->a_row, fetch_row = t->fetch_row;
    const char *a = t->a, *b = t->b, *fetch = t->fetch;
    vf32 sums[SHEET_ROWS][SHEET_VECTORS];
    start_sums(f, sums, t);
    int64_t runs = cpu_max(s->runs, 1);
    if (f.terms == TERMS_F32 && s->depth == 1) { /* `a` is a transpose */
        const int64_t a_run = s->a_run;
#pragma GCC unroll 1
        for (; runs > 0; runs--, a += a_run, b += b_row) {
            add_products(f, sums, a, a_row, b);
        }
    }
    for (; runs > 0; runs--) {
        int64_t left = s->depth;
        for (; FETCHES && left >= STRETCH; left -= STRETCH, fetch += t->fetch_step) {
            const char *line = fetch;
#pragma GCC unroll 1
            for (const char *end = b + STRETCH * b_row; b != end; a += 2 * size, b += 2 * b_row) {
                __builtin_prefetch(line, 0, 2);
                line += fetch_row;
                add_products(f, sums, a, a_row, b);
                add_products(f, sums, a + size, a_row, b + b_row);
            }
        }
#pragma GCC unroll 1
        for (; left > 0; left--, a += size, b += b_row) {
            add_products(f, sums, a, a_row, b);
        }
        a += s->a_run - s->depth * size;
    }
    if (t->last_words == VF32_LANES) {
        if (f.terms != TERMS_F64 && s->finish) {
            const cpu_finish finish = *s->finish;
            store_sums(f, sums, t->c, s->c_row, s->add, &finish);
        } else if (s->add) {
            store_sums(f, sums, t->c, s->c_row, true, NULL);
        } else {
            store_sums(f, sums, t->c, s->c_row, false, NULL);
        }
        return;
    }
    vf32 edge[SHEET_ROWS * SHEET_VECTORS];
#pragma GCC unroll 24
    for (int n = 0; n < f.rows * f.vectors; n++) {
        edge[n] = sums[n / f.vectors][n % f.vectors];
    }
    store_edge(s, t->c, edge, f.rows, f.vectors, t->last_words);
}

/* Asks for the lines that a tile will end with, so that they arrive while its sums are made. */
CPU_INLINE void fetch_results(form f, const char *c, int64_t c_row)
{
#pragma GCC unroll 8
    for (int64_t i = 0; i < f.rows; i++, c = next_row((char *)c, c_row)) {
#pragma GCC unroll 3
        for (int64_t at = 0; at < (int64_t)f.vectors * VECTOR_BYTES; at += 64) {
            __builtin_prefetch(c + at + 63);
        }
    }
}

/* Takes `count` panels of one width, and moves the tile past them. */
CPU_INLINE void multiply_tiles(form f, const sheet *s, tile *t, int64_t count)
{
    const int64_t width = (int64_t)f.vectors * VECTOR_BYTES;
#pragma GCC unroll 1
    for (; count > 0; count--) {
        if (FETCHES && s->c_is_far) {
            fetch_results(f, t->c, s->c_row);
        }
        if (FETCHES && s->residual_distance) {
            fetch_results(f, t->c + s->residual_distance, s->c_row);
        }
        multiply_tile(f, s, t);
        t->b += t->panel_rows * width;
        t->c += width;
        t->fetch +=
            s->ahead_row ? t->fetch_row / 2 : 0; /* lines that the last panel stepped over */
        t->column_bias = t->column_bias ? t->column_bias + width : NULL;
    }
}

typedef void (*tile_fn)(const sheet *s, tile *t, int64_t count);

/* clang-format off */
#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define EACH_WIDTH(X, terms, rows) X(terms, rows, 1) X(terms, rows, 2) X(terms, rows, 3)
#define EACH_TALL(X, terms) EACH_WIDTH(X, terms, 8) EACH_WIDTH(X, terms, 7) EACH_WIDTH(X, terms, 6)
#else
#define EACH_WIDTH(X, terms, rows) X(terms, rows, 1) X(terms, rows, 2)
#define EACH_TALL(X, terms) EACH_WIDTH(X, terms, 6) EACH_WIDTH(X, terms, 5)
#endif
#define EACH_SHAPE(X, terms) EACH_TALL(X, terms) EACH_WIDTH(X, terms, 4) EACH_WIDTH(X, terms, 1)
#define EACH_FLOAT_FORM(X) EACH_SHAPE(X, F32) EACH_WIDTH(X, F32, 3) EACH_SHAPE(X, F64)
#if VECTOR_BYTES == 64
#define EACH_FORM(X) EACH_FLOAT_FORM(X) EACH_SHAPE(X, PAIRS)
#else
#define EACH_FORM(X) EACH_FLOAT_FORM(X)
#endif
/* clang-format on */

#define INSTANCE(terms, rows, vectors)                                                             \
    static void multiply_##terms##_##rows##_##vectors(const sheet *s, tile *t, int64_t count)      \
    {                                                                                              \
        multiply_tiles((form){TERMS_##terms, rows, vectors}, s, t, count);                         \
    }
EACH_FORM(INSTANCE)

#define INSTANCE_ENTRY(terms, rows, vectors)                                                       \
    [TERMS_##terms][rows][vectors] = multiply_##terms##_##rows##_##vectors,
static const tile_fn instances[TERMS_KINDS][SHEET_ROWS + 1][SHEET_VECTORS + 1] = {
    EACH_FORM(INSTANCE_ENTRY)};

/* Tiles are about equally tall, as far as there is code for them. */
static int64_t next_rows(const sheet *s, int64_t left)
{
    int64_t rows =
        left % SHEET_ROWS == 0 ? SHEET_ROWS : cpu_ceil_div(left, cpu_ceil_div(left, SHEET_ROWS));
    while (!instances[s->terms][rows][1]) {
        rows--;
    }
    return rows;
}

void sheet_pack(char *panels, int64_t depth, int64_t first, matrix from, tn_dtype dtype,
                int64_t rows, int64_t columns)
{
    const int64_t lanes = VECTOR_BYTES / sum_size(dtype);
    for (int64_t done = 0, width; done < columns; done += width * lanes) {
        width = panel_vectors(cpu_ceil_div(columns - done, lanes));
        const int64_t count = cpu_min(width * lanes, columns - done);
        char *to = panels + first * width * VECTOR_BYTES;
        if (count < width * lanes) {
            memset(to, 0, (size_t)(rows * width * VECTOR_BYTES));
        }
        matrix_widen(to, width * lanes, matrix_from(from, dtype, 0, done), dtype, rows, count);
        panels += depth * width * VECTOR_BYTES;
    }
}

int64_t sheet_multiply(const sheet *s)
{
    const int64_t size = sum_size(sum_of(s->terms)), words = s->columns * size / 4;
    const int64_t vectors = cpu_ceil_div(words, VF32_LANES), runs = cpu_max(s->runs, 1);
    const int64_t leading = cpu_max(vectors - 2, 0) / SHEET_VECTORS; /* panels of the full width */
    tile t = {.panel_rows = runs * s->depth, .fetch_row = s->a_row, .fetch_step = STRETCH * size};
    const char *b_ahead = s->b_ahead;
    if (s->ahead_row) {
        t.fetch_step = s->ahead_row;
        t.fetch_row = s->ahead_bytes / SHEET_ROWS;
    } else if (b_ahead) {
        const int64_t share = vectors * VECTOR_BYTES / cpu_ceil_div(s->rows, SHEET_ROWS);
        t.fetch_step = cpu_min(STRETCH * share, (int64_t)SHEET_ROWS * 64);
        t.fetch_row = t.fetch_step / SHEET_ROWS;
    }
    for (int64_t row = 0, rows; row < s->rows; row += rows) {
        rows = next_rows(s, s->rows - row);
        t.a = s->a + row * s->a_row;
        t.b = s->b;
        t.c = s->c + row * s->c_row;
        t.bias = s->bias ? s->bias + row * size : NULL;
        t.column_bias = s->column_bias;
        t.fetch = b_ahead ? b_ahead : t.a + s->a_ahead;
        b_ahead = b_ahead ? b_ahead + s->depth / STRETCH * runs * t.fetch_step : NULL;
        t.last_words = VF32_LANES;
        if (leading > 0) {
            instances[s->terms][rows][SHEET_VECTORS](s, &t, leading);
        }
        for (int64_t left = vectors - leading * SHEET_VECTORS, width; left > 0; left -= width) {
            width = panel_vectors(left);
            t.last_words = left > width ? VF32_LANES : words - (vectors - 1) * VF32_LANES;
            instances[s->terms][rows][width](s, &t, 1);
        }
    }
    return b_ahead ? b_ahead - s->b_ahead : 0;
}

/* Lane i of the result is the total of the lanes of sums[i], for a `count` that is a power of
 * two. Each step halves the vectors, and the lanes that each total is spread over. */
CPU_INLINE vf32 totals_of(tn_dtype sum, vf32 *sums, int count)
{
    const int unit = (int)sum_size(sum) / 4;
    int apart = unit;
#pragma GCC unroll 3
    for (; count > 1; count /= 2, apart *= 2) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count / 2; i++) {
            const vi32 a = (vi32)sums[2 * i], b = (vi32)sums[2 * i + 1];
            const vi32 crossed = vi32_swap(blend_lanes(false, b, a, apart), apart);
            sums[i] = sums_add(sum, (vf32)blend_lanes(false, a, b, apart), (vf32)crossed);
        }
    }
    return vf32_fold(sums[0], apart, sum == TN_F32 ? add_as_f32 : add_as_f64);
}

/* Rows that are summed side by side. */
CPU_INLINE int dot_rows(sheet_terms terms)
{
    return (int)cpu_min(sum_lanes(sum_of(terms)), 8);
}

/* Rows past the last repeat it. */
CPU_INLINE vf32 dot_products(sheet_terms terms, const sheet *s, int64_t first, const char *b)
{
    const int64_t words = s->depth * sum_size(sum_of(terms)) / 4;
    const int count = dot_rows(terms);
    const char *rows[8];
    vf32 sums[8];
#pragma GCC unroll 8
    for (int i = 0; i < count; i++) {
        rows[i] = s->a + cpu_min(first + i, s->rows - 1) * s->a_row;
        sums[i] = (vf32){0};
    }
    int64_t at = 0;
    for (; at + VF32_LANES <= words; at += VF32_LANES) {
        const vf32 column = load_words(b + 4 * at, VF32_LANES);
#pragma GCC unroll 8
        for (int i = 0; i < count; i++) {
            sums[i] =
                multiply_add(terms, load_words(rows[i] + 4 * at, VF32_LANES), column, sums[i]);
        }
    }
    if (at < words) {
        const vf32 column = load_words(b + 4 * at, VF32_LANES);
#pragma GCC unroll 8
        for (int i = 0; i < count; i++) {
            sums[i] =
                multiply_add(terms, load_words(rows[i] + 4 * at, words - at), column, sums[i]);
        }
    }
    return totals_of(sum_of(terms), sums, count);
}

CPU_INLINE void store_total(tn_dtype sum, const sheet *s, char *to, vf32 totals, int64_t lane)
{
    if (sum == TN_F64) {
        *(double *)to = ((vf64)totals)[lane] + (s->add ? *(double *)to : -0.0);
        return;
    }
    const float total = totals[lane] + (s->add ? *(float *)to : -0.0F);
    *(float *)to = s->finish ? finished_one(s->finish, total, to) : total;
}

CPU_INLINE void multiply_columns(sheet_terms terms, const sheet *given)
{
    const sheet held = *given, *s = &held;
    const tn_dtype sum = sum_of(terms);
    const int64_t size = sum_size(sum), b_column = cpu_round_up(s->depth * size, VECTOR_BYTES);
    for (int64_t first = 0; first < s->rows; first += dot_rows(terms)) {
        const int64_t rows = cpu_min(dot_rows(terms), s->rows - first);
        const vf32 bias = s->bias ? load_words(s->bias + first * size, rows * size / 4) : (vf32){0};
        for (int64_t j = 0; j < s->columns; j++) {
            const vf32 totals = dot_products(terms, s, first, s->b + j * b_column);
            const vf32 biased = sums_add(sum, totals, bias);
            for (int64_t i = 0; i < rows; i++) {
                store_total(sum, s, s->c + (first + i) * s->c_row + j * size, biased, i);
            }
        }
    }
}

void sheet_multiply_columns(const sheet *s)
{
    if (s->terms == TERMS_F64) {
        multiply_columns(TERMS_F64, s);
    } else if (VECTOR_BYTES == 64 && s->terms == TERMS_PAIRS) {
        multiply_columns(TERMS_PAIRS, s);
    } else {
        multiply_columns(TERMS_F32, s);
    }
}
