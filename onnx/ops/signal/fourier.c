/* A short transform is one product with a matrix. A long one is split by a small factor of its
 * length (Cooley and Tukey), or without one becomes a convolution (Bluestein). */
#include "ops/signal/fourier.h"

#include <math.h>

enum { LONGEST_MATRIX = 512, LARGEST_FACTOR = 64 };

/* The cosine and the sine of `part / whole` of a turn, which are exact at each quarter. */
static void turn_by(int64_t part, int64_t whole, double *cosine, double *sine)
{
    int64_t quarters = part % whole * 4;
    double angle = M_PI_2 * (double)(quarters % whole) / (double)whole;
    double c = cos(angle), s = sin(angle);
    const double around[] = {c, s, 0 - c, 0 - s};
    *cosine = around[(4 - quarters / whole) % 4];
    *sine = around[(5 - quarters / whole) % 4];
}

/* Writes the complex number e^(-2 pi i part / whole), or for an inverse its conjugate. */
static void root_of_unity(int64_t part, int64_t whole, bool inverse, double *number)
{
    turn_by(inverse ? part : whole - part % whole, whole, &number[0], &number[1]);
}

static tn_tensor *real_part(const tn_tensor *z)
{
    return tn_slice(z, -1, 0, 1, 1);
}

static tn_tensor *imaginary_part(const tn_tensor *z)
{
    return tn_slice(z, -1, 1, 2, 1);
}

/* `a` may be real. */
static tn_tensor *complex_product(const tn_tensor *a, const tn_tensor *b)
{
    if (tn_tensor_dim(a, -1) == 1) {
        return tn_mul(a, b);
    }
    tn_scope *scope = tn_scope_begin();
    tn_tensor *p = real_part(a), *q = imaginary_part(a), *r = real_part(b), *s = imaginary_part(b);
    const tn_tensor *parts[] = {tn_sub(tn_mul(p, r), tn_mul(q, s)),
                                tn_add(tn_mul(p, s), tn_mul(q, r))};
    tn_tensor *product = tn_concat(parts, 2, -1);
    if (scope) {
        tn_escape(product);
        tn_scope_end(scope);
    }
    return product;
}

static tn_tensor *by_matrix(node_call *call, const tn_tensor *x, int64_t bins, bool inverse)
{
    int64_t rows = tn_tensor_dim(x, 0), length = tn_tensor_dim(x, 1), parts = tn_tensor_dim(x, 2);
    double *roots = call_memory(call, (size_t)length, 2 * sizeof(double));
    double *matrix = call_memory(call, (size_t)(length * parts * bins), 2 * sizeof(double));
    if (!roots || !matrix) {
        return NULL;
    }
    for (int64_t i = 0; i < length; i++) {
        root_of_unity(i, length, inverse, &roots[2 * i]);
    }
    double *next = matrix;
    for (int64_t row = 0; row < length * parts; row++) {
        bool imaginary = row % parts != 0;
        for (int64_t bin = 0; bin < bins; bin++) {
            const double *root = &roots[2 * (row / parts * bin % length)];
            *next++ = imaginary ? -root[1] : root[0];
            *next++ = imaginary ? root[0] : root[1];
        }
    }
    tn_tensor *weights =
        tensor_of_doubles(call, matrix, TN_SHAPE(length * parts, 2 * bins), tn_tensor_dtype(x));
    tn_tensor *product = tn_matmul(tn_reshape(x, TN_SHAPE(rows, length * parts)), weights);
    return tn_reshape(product, TN_SHAPE(rows, bins, 2));
}

/* Sees each row as a matrix [height, width], and gives its columns as rows. */
static tn_tensor *columns_of(const tn_tensor *x, int64_t height, int64_t width)
{
    int64_t parts = tn_tensor_dim(x, -1);
    tn_tensor *matrices = tn_reshape(x, TN_SHAPE(-1, height, width, parts));
    return tn_reshape(tn_transpose(matrices, 1, 2), TN_SHAPE(-1, height, parts));
}

static tn_tensor *by_factor(node_call *call, const tn_tensor *x, int64_t factor, bool inverse)
{
    int64_t rows = tn_tensor_dim(x, 0), length = tn_tensor_dim(x, 1), rest = length / factor;
    tn_tensor *columns = fourier_transform(call, columns_of(x, factor, rest), factor, inverse);
    double *roots = columns ? call_memory(call, (size_t)length, 2 * sizeof(double)) : NULL;
    if (!roots) {
        return NULL;
    }
    for (int64_t i = 0; i < length; i++) {
        root_of_unity(i / factor * (i % factor), length, inverse, &roots[2 * i]);
    }
    tn_tensor *twiddles = tensor_of_doubles(call, roots, TN_SHAPE(length, 2), tn_tensor_dtype(x));
    tn_tensor *turned = complex_product(tn_reshape(columns, TN_SHAPE(rows, length, 2)), twiddles);
    tn_tensor *y = fourier_transform(call, columns_of(turned, rest, factor), rest, inverse);
    return tn_reshape(columns_of(y, factor, rest), TN_SHAPE(rows, length, 2));
}

/* Since 2jk = j^2 + k^2 - (k - j)^2, the transform is a convolution between two chirps. */
static tn_tensor *by_convolution(node_call *call, const tn_tensor *x, bool inverse)
{
    int64_t length = tn_tensor_dim(x, 1), padded = 1;
    while (padded < 2 * length - 1) {
        padded *= 2;
    }
    double *chirp = call_memory(call, (size_t)length, 2 * sizeof(double));
    double *filter = call_memory(call, (size_t)padded, 2 * sizeof(double));
    if (!chirp || !filter) {
        return NULL;
    }
    for (int64_t i = 0; i < length; i++) {
        root_of_unity(i * i, 2 * length, inverse, &chirp[2 * i]);
        int64_t mirrored = (padded - i) % padded;
        filter[2 * i] = filter[2 * mirrored] = chirp[2 * i] / (double)padded;
        filter[2 * i + 1] = filter[2 * mirrored + 1] = -chirp[2 * i + 1] / (double)padded;
    }
    tn_dtype dtype = tn_tensor_dtype(x);
    tn_tensor *chirps = tensor_of_doubles(call, chirp, TN_SHAPE(length, 2), dtype);
    tn_tensor *response = fourier_transform(
        call, tensor_of_doubles(call, filter, TN_SHAPE(1, padded, 2), dtype), padded, false);
    tn_tensor *signal = tn_pad(complex_product(x, chirps), TN_LIST(0, 0, 0),
                               TN_LIST(0, padded - length, 0), TN_FLOAT(0));
    tn_tensor *spectrum = complex_product(fourier_transform(call, signal, padded, false), response);
    return complex_product(fourier_transform(call, spectrum, length, true), chirps);
}

static tn_tensor *transform(node_call *call, const tn_tensor *x, int64_t bins, bool inverse)
{
    int64_t length = tn_tensor_dim(x, 1), factor = LARGEST_FACTOR;
    while (length % factor != 0) {
        factor--;
    }
    /* Making a large matrix pays only if many rows use it. */
    bool few_rows = tn_tensor_dim(x, 0) < LARGEST_FACTOR && factor > 1;
    if (length <= (few_rows ? LARGEST_FACTOR : LONGEST_MATRIX)) {
        return by_matrix(call, x, bins, inverse);
    }
    tn_tensor *all =
        factor > 1 ? by_factor(call, x, factor, inverse) : by_convolution(call, x, inverse);
    return tn_slice(all, 1, 0, bins, 1);
}

tn_tensor *fourier_transform(node_call *call, const tn_tensor *x, int64_t bins, bool inverse)
{
    tn_scope *scope = x ? tn_scope_begin() : NULL;
    if (!scope) {
        return NULL;
    }
    tn_tensor *y = tn_escape(transform(call, x, bins, inverse));
    tn_scope_end(scope);
    return y;
}
