#include "array.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

bool layout_is_dense(const tn_operand *layout)
{
    int64_t stride = 1;
    for (int32_t axis = layout->rank - 1; axis >= 0; stride *= layout->dims[axis--]) {
        if (layout->dims[axis] > 1 && layout->strides[axis] != stride) {
            return false;
        }
    }
    return true;
}

void array_init(array *self, const tn_operand *layout)
{
    self->dtype = layout->dtype;
    self->width = layout->bits / 8;
    self->rank = layout->rank;
    self->dense = layout_is_dense(layout);
    self->count = layout->count;
    memcpy(self->dims, layout->dims, (size_t)layout->rank * sizeof *self->dims);
    memcpy(self->strides, layout->strides, (size_t)layout->rank * sizeof *self->strides);
}

bool array_spreads(const array *self, const array *like)
{
    for (int32_t axis = -self->rank; axis < 0; axis++) {
        if (array_dim(self, axis) != 1 && array_dim(self, axis) != array_dim(like, axis)) {
            return false;
        }
    }
    return self->rank <= like->rank;
}

array array_spread(const array *self, const array *like)
{
    array wide = *like;
    wide.data = self->data;
    wide.dtype = self->dtype;
    wide.width = self->width;
    wide.dense = self->dense && self->count == like->count;
    for (int32_t axis = -like->rank; axis < 0; axis++) {
        wide.strides[like->rank + axis] =
            array_dim(self, axis) > 1 ? self->strides[self->rank + axis] : 0;
    }
    return wide;
}

array array_resized(const array *self, int32_t axis, int64_t size)
{
    array other = *self;
    other.count = self->count / self->dims[axis] * size;
    other.dims[axis] = size;
    return other;
}

bool arrays_have_one_shape(const array *a, const array *b)
{
    return array_spreads(a, b) && array_spreads(b, a);
}

lines array_lines(const array *self, int32_t axis)
{
    lines sizes = {1, self->rank ? self->dims[axis] : 1, 1};
    for (int32_t each = 0; each < self->rank; each++) {
        sizes.outer *= each < axis ? self->dims[each] : 1;
        sizes.inner *= each > axis ? self->dims[each] : 1;
    }
    return sizes;
}

/* A division is slow, so the axis that takes all that is left of the index does without one. */
int64_t array_place(const array *self, int64_t index)
{
    if (self->dense) {
        return index;
    }
    int64_t place = 0;
    for (int32_t axis = self->rank - 1; axis >= 0; axis--) {
        const int64_t size = self->dims[axis];
        if (index < size) {
            return place + index * self->strides[axis];
        }
        if (size > 1) {
            place += index % size * self->strides[axis];
            index /= size;
        }
    }
    return place;
}

static inline void *element(const array *self, int64_t index)
{
    return self->data + (self->dense ? index : array_place(self, index)) * self->width;
}

/* f16 and bf16 differ only in how they divide their 15 bits. */
static int fraction_bits(tn_dtype dtype)
{
    return dtype == TN_F16 ? 10 : 7;
}

int array_significant_bits(const array *self)
{
    return 1 + (self->dtype == TN_F32 ? 23 : fraction_bits(self->dtype));
}

/* ldexp takes many times as long. */
static double power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power = 0;
    memcpy(&power, &bits, sizeof power);
    return power;
}

static double half_decode(uint16_t code, int fraction)
{
    int top = (1 << (15 - fraction)) - 1;
    int field = (code & 0x7fff) >> fraction;
    int rest = code & ((1 << fraction) - 1);
    double magnitude =
        (field ? rest + (1 << fraction) : 2 * rest) * power_of_two(field - top / 2 - fraction);
    magnitude = field < top ? magnitude : (rest ? NAN : INFINITY);
    return (1 - (code >> 15) * 2) * magnitude;
}

static uint16_t half_encode(double value, int fraction)
{
    int top = (1 << (15 - fraction)) - 1;
    int infinity = top << fraction;
    int code = isnan(value) ? infinity | 1 << (fraction - 1) : infinity;
    if (fabs(value) < power_of_two(top / 2 + 1)) {
        uint64_t bits = 0;
        memcpy(&bits, &value, sizeof bits);
        int exponent = (int)(bits >> 52 & 0x7ff) - 1023;
        exponent = exponent > 1 - top / 2 ? exponent : 1 - top / 2;
        /* The leading 1 adds one to the field, and so does a fraction that rounds up to 2. Adding
         * 2^52 rounds to a whole number. */
        code = ((exponent + top / 2 - 1) << fraction) +
               (int)(fabs(value) * power_of_two(fraction - exponent) + 0x1p52 - 0x1p52);
    }
    return (uint16_t)(code | (signbit(value) ? 0x8000 : 0));
}

double real_in_f16(double value)
{
    return half_decode(half_encode(value, fraction_bits(TN_F16)), fraction_bits(TN_F16));
}

int64_t array_int(const array *self, int64_t index)
{
    const void *at = element(self, index);
    if (self->width == 1) {
        return self->dtype == TN_I8 ? *(const int8_t *)at : *(const uint8_t *)at;
    }
    return self->width == 4 ? *(const int32_t *)at : *(const int64_t *)at;
}

double array_real(const array *self, int64_t index)
{
    if (self->dtype == TN_F32) {
        return *(const float *)element(self, index);
    }
    return array_is_real(self)
               ? half_decode(*(const uint16_t *)element(self, index), fraction_bits(self->dtype))
               : (double)array_int(self, index);
}

static void store_real(const array *self, int64_t index, double value)
{
    if (self->dtype == TN_F32) {
        *(float *)element(self, index) = (float)value;
    } else {
        *(uint16_t *)element(self, index) = half_encode(value, fraction_bits(self->dtype));
    }
}

/* An int that a double cannot hold keeps one bit for all that it loses, so that it rounds once. */
static double real_of(int64_t value)
{
    bool large = value > INT64_C(1) << 53 || value < -(INT64_C(1) << 53);
    return (double)(large && value & 0x7ff ? (value & ~INT64_C(0x7ff)) | 0x800 : value);
}

void array_set_int(const array *self, int64_t index, int64_t value)
{
    void *at = element(self, index);
    if (array_is_real(self)) {
        store_real(self, index, real_of(value));
    } else if (self->width == 1) {
        *(uint8_t *)at = self->dtype == TN_BOOL ? value != 0 : (uint8_t)value;
    } else if (self->width == 4) {
        *(uint32_t *)at = (uint32_t)value;
    } else {
        *(int64_t *)at = value;
    }
}

static int64_t saturate(double value, const array *to)
{
    int64_t most = to->dtype == TN_U8 ? UINT8_MAX : INT64_MAX >> (64 - 8 * to->width);
    int64_t least = to->dtype == TN_U8 ? 0 : -most - 1;
    if (value >= (double)most || value <= (double)least) {
        return value > 0 ? most : least;
    }
    return isnan(value) ? 0 : (int64_t)value;
}

void array_set_real(const array *self, int64_t index, double value)
{
    if (array_is_real(self)) {
        store_real(self, index, value);
    } else {
        array_set_int(self, index, self->dtype == TN_BOOL ? value != 0 : saturate(value, self));
    }
}

static float f16_values[UINT16_MAX + 1];

static void list_f16_values(void)
{
    for (int code = 0; code <= UINT16_MAX; code++) {
        f16_values[code] = (float)half_decode((uint16_t)code, fraction_bits(TN_F16));
    }
}

/* How many elements, from `first` on and `step` apart, lie along one axis; and their stride. */
static int64_t run_from(const array *self, int64_t first, int64_t step, int64_t *stride)
{
    *stride = step;
    if (self->dense) {
        return INT64_MAX;
    }
    int64_t inner = 1;
    for (int32_t axis = self->rank - 1; axis >= 0; inner *= self->dims[axis--]) {
        if (inner == step && self->dims[axis] > 1) {
            *stride = self->strides[axis];
            return self->dims[axis] - first / step % self->dims[axis];
        }
    }
    return 1;
}

void array_read(const array *self, int64_t first, int64_t step, int64_t count, double *values)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_f16_values);
    const tn_dtype dtype = self->dtype;
    for (int64_t done = 0; done < count;) {
        const int64_t from = first + done * step;
        int64_t stride = 0;
        int64_t run = run_from(self, from, step, &stride);
        run = run < count - done ? run : count - done;
        const void *at = element(self, from);
        for (int64_t i = 0; i < run; i++) {
            const uint16_t *codes = at;
            values[done++] = dtype == TN_F32   ? ((const float *)at)[i * stride]
                             : dtype == TN_F16 ? f16_values[codes[i * stride]]
                             : dtype == TN_BF16
                                 ? half_decode(codes[i * stride], fraction_bits(dtype))
                                 : array_real(self, from + i * step);
        }
    }
}

void array_write(const array *self, int64_t first, int64_t count, const double *values)
{
    bool is_usual = self->dense && self->dtype == TN_F16;
    uint16_t *codes = element(self, first);
    for (int64_t i = 0; i < count; i++) {
        if (is_usual) {
            codes[i] = half_encode((float)values[i], fraction_bits(TN_F16));
        } else {
            array_put(self, first + i, values[i]);
        }
    }
}

void array_move(const array *to, int64_t to_index, const array *from, int64_t from_index)
{
    memcpy(element(to, to_index), element(from, from_index), (size_t)to->width);
}

typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));

/* The sums stay in registers and the loads are wide, since a sanitizer checks each access. */
double dot(const double *a, const double *b, int64_t count)
{
    pair s0 = {0}, s1 = {0}, s2 = {0}, s3 = {0};
    int64_t i = 0;
    for (; i + 8 <= count; i += 8) {
        const pair *x = (const pair *)(a + i), *y = (const pair *)(b + i);
        s0 += x[0] * y[0];
        s1 += x[1] * y[1];
        s2 += x[2] * y[2];
        s3 += x[3] * y[3];
    }
    double total = 0;
    for (; i < count; i++) {
        total += a[i] * b[i];
    }
    return total + s0[0] + s0[1] + s1[0] + s1[1] + s2[0] + s2[1] + s3[0] + s3[1];
}
