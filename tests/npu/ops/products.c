/* matmul and linear, with plain weights or with those of the schemes q8 and q4; and matmul_int8. */
#include "ops/ops.h"

#include <stdlib.h>

/* `parts` are the bytes and then the scales. */
static double quantized_at(const array *parts, const tn_attrs *attrs, int64_t row, int64_t column)
{
    int per_byte = attrs->scheme == TN_SCHEME_Q4 ? 2 : 1;
    int bits = 8 / per_byte;
    int64_t byte = array_int(&parts[0], row * array_dim(&parts[0], -1) + column / per_byte);
    int64_t code = byte >> (column % per_byte * bits) & ((1 << bits) - 1);
    double scale = array_real(&parts[1], row * array_dim(&parts[1], -1) + column / attrs->block);
    return (float)((double)(code >> (bits - 1) ? code - (1 << bits) : code) * scale);
}

static bool parts_fit(const array *parts, const tn_attrs *attrs, int64_t rows, int64_t length)
{
    int64_t bytes = tn_scheme_row_bytes(attrs->scheme == TN_SCHEME_Q4 ? 4 : 8, length);
    return attrs->block >= 1 && attrs->block <= length && parts[0].dtype == TN_U8 &&
           array_dim(&parts[0], -1) == bytes && parts[0].count == rows * bytes &&
           array_dim(&parts[1], -1) == (length - 1) / attrs->block + 1 &&
           parts[1].count == rows * array_dim(&parts[1], -1);
}

bool dequantize_fits(const operation *self)
{
    int64_t length = array_dim(self->out, -1);
    return parts_fit(self->in, self->attrs, self->out->count / length, length);
}

tn_status dequantize_run(const operation *self)
{
    int64_t length = array_dim(self->out, -1);
    for (int64_t i = 0; i < self->out->count; i++) {
        array_put(self->out, i, quantized_at(self->in, self->attrs, i / length, i % length));
    }
    return TN_OK;
}

/* `batch` products of [rows, inner] and [inner, columns]. For linear, b is transposed. */
typedef struct product {
    int64_t batch, rows, inner, columns;
    array a, b;
    const array *bias;
} product;

/* An operand's matrices, one for each member of the output's batch. */
static array stacked(const array *operand, const array *out)
{
    array rows = array_resized(out, out->rank - 2, array_dim(operand, -2));
    array like = array_resized(&rows, out->rank - 1, array_dim(operand, -1));
    return array_spread(operand, &like);
}

static product product_of(const operation *self)
{
    bool quantized = self->dtype == TN_QFLOAT;
    product p = {.batch = 1, .a = self->in[0], .b = self->in[1], .bias = &self->in[2 + quantized]};
    p.inner = array_dim(&p.a, -1);
    p.columns = p.b.rank > 1 ? array_dim(self->out, -1) : 1;
    p.rows = p.a.count / p.inner;
    if (!quantized && p.b.rank > 2) {
        p.rows = array_dim(&p.a, -2);
        p.batch = self->out->count / p.rows / p.columns;
        if (p.a.rank > 1) {
            p.a = stacked(&p.a, self->out);
            p.b = stacked(&p.b, self->out);
        }
    }
    return p;
}

bool product_fits(const operation *self)
{
    product p = product_of(self);
    bool linear = self->op == TN_OP_LINEAR;
    if (p.batch * p.rows * p.columns != self->out->count ||
        (p.bias->dtype && (!linear || p.bias->count != p.columns))) {
        return false;
    }
    if (self->dtype == TN_QFLOAT) {
        return parts_fit(&self->in[1], self->attrs, linear ? p.columns : p.inner,
                         linear ? p.inner : p.columns);
    }
    return array_spreads(&self->in[0], &p.a) && array_spreads(&self->in[1], &p.b) &&
           p.b.count == p.batch * p.inner * p.columns &&
           array_dim(&p.b, linear || p.b.rank == 1 ? -1 : -2) == p.inner;
}

static void read_column(const operation *self, const product *p, int64_t member, int64_t column,
                        double *weights)
{
    bool linear = self->op == TN_OP_LINEAR;
    if (self->dtype != TN_QFLOAT) {
        array_read(&p->b, linear ? column * p->inner : member * p->inner * p->columns + column,
                   linear ? 1 : p->columns, p->inner, weights);
    }
    for (int64_t k = 0; self->dtype == TN_QFLOAT && k < p->inner; k++) {
        weights[k] =
            quantized_at(&self->in[1], self->attrs, linear ? column : k, linear ? k : column);
    }
}

enum { TILE = 1024 };

/* `work` has room for one matrix of a, and one column of b after that. */
static void multiply(const operation *self, const product *p, int64_t member, double *work)
{
    int64_t count = p->rows * p->inner;
    double *weights = work + count;
    array_read(&p->a, member * count % p->a.count, 1, count, work);
    for (int64_t column = 0; column < p->columns; column++) {
        read_column(self, p, member, column, weights);
        const double bias = p->bias->dtype ? array_real(p->bias, column) : 0;
        for (int64_t row = 0; row < p->rows; row++) {
            double sum = bias;
            for (int64_t k = 0; k < p->inner; k += TILE) {
                sum = self->sums_in_f16 && k > 0 ? real_in_f16(sum) : sum;
                sum += dot(work + row * p->inner + k, weights + k,
                           p->inner - k < TILE ? p->inner - k : TILE);
            }
            array_put(self->out, (member * p->rows + row) * p->columns + column, sum);
        }
    }
}

tn_status product_run(const operation *self)
{
    product p = product_of(self);
    double *work = calloc((size_t)((p.rows + 1) * p.inner), sizeof *work);
    if (!work) {
        return out_of_memory();
    }
    for (int64_t member = 0; member < p.batch; member++) {
        multiply(self, &p, member, work);
    }
    free(work);
    return TN_OK;
}

/* The zero points of operand 0 or 1, one for each element of the output. */
static array zero_points(const operation *self, int32_t operand)
{
    array zeros = self->in[2 + operand];
    if (zeros.rank == 1 && operand == 0) {
        zeros.dims[zeros.rank++] = 1;
    }
    return array_spread(&zeros, self->out);
}

/* It claims no product of a vector. */
bool int8_product_fits(const operation *self)
{
    const array *a = &self->in[0];
    const array *b = &self->in[1];
    return a->rank > 1 && b->rank > 1 && self->out->dtype == TN_I32 &&
           array_dim(a, -1) == array_dim(b, -2) && array_dim(a, -2) == array_dim(self->out, -2) &&
           array_dim(b, -1) == array_dim(self->out, -1);
}

tn_status int8_product_run(const operation *self)
{
    const array a = stacked(&self->in[0], self->out);
    const array b = stacked(&self->in[1], self->out);
    const array zeros[] = {zero_points(self, 0), zero_points(self, 1)};
    int64_t rows = array_dim(&a, -2);
    int64_t inner = array_dim(&a, -1);
    int64_t columns = array_dim(&b, -1);
    for (int64_t i = 0; i < self->out->count; i++) {
        int64_t a_zero = zeros[0].dtype ? array_int(&zeros[0], i) : 0;
        int64_t b_zero = zeros[1].dtype ? array_int(&zeros[1], i) : 0;
        int64_t row = i / columns;
        int64_t sum = 0;
        for (int64_t k = 0; k < inner; k++) {
            sum += (array_int(&a, row * inner + k) - a_zero) *
                   (array_int(&b, (row / rows * inner + k) * columns + i % columns) - b_zero);
        }
        array_set_int(self->out, i, sum);
    }
    return TN_OK;
}
