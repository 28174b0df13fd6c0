/* How the NPU stores numbers. Its ops compute on double and int64_t, and reach elements only
 * through these functions, by their index in row-major order. */
#ifndef NPU_ARRAY_H
#define NPU_ARRAY_H

#include <tenon/plugin.h>

/* The dtypes that it computes on. It can move the others, unless they are packed. */
#define NPU_REALS (TN_DTYPE_BIT(TN_F32) | TN_DTYPES_HALF)
#define NPU_INTS                                                                                   \
    (TN_DTYPE_BIT(TN_I8) | TN_DTYPE_BIT(TN_U8) | TN_DTYPE_BIT(TN_I32) | TN_DTYPE_BIT(TN_I64))
#define NPU_NUMBERS (NPU_REALS | NPU_INTS)
#define NPU_ORDERED (NPU_NUMBERS | TN_DTYPE_BIT(TN_BOOL))

typedef struct array {
    char *data;     /* its first element; NULL until a run */
    tn_dtype dtype; /* NONE for an input that is absent */
    int32_t width;  /* of an element, in bytes */
    int32_t rank;
    bool dense;
    int64_t count;
    int64_t dims[TN_MAX_RANK], strides[TN_MAX_RANK];
} array;

/* Fills a zeroed array, which has no data yet. */
void array_init(array *self, const tn_operand *layout);

bool layout_is_dense(const tn_operand *layout);

static inline bool array_is_real(const array *self)
{
    return TN_DTYPE_BIT(self->dtype) & NPU_REALS;
}

/* The size of an axis, counted from the end with -1. An axis before the first has size 1. */
static inline int64_t array_dim(const array *self, int32_t axis)
{
    return self->rank + axis >= 0 ? self->dims[self->rank + axis] : 1;
}

/* Whether it broadcasts to the shape of `like`, and the array that it then is. */
bool array_spreads(const array *self, const array *like);
array array_spread(const array *self, const array *like);

/* The same array with one axis of another size, for its shape alone. */
array array_resized(const array *self, int32_t axis, int64_t size);

bool arrays_have_one_shape(const array *a, const array *b);

/* The sizes before, along and after an axis. */
typedef struct lines {
    int64_t outer, length, inner;
} lines;

lines array_lines(const array *self, int32_t axis);

/* How far an element is from the first one, in elements. */
int64_t array_place(const array *self, int64_t index);

/* Of a float, with the leading one. */
int array_significant_bits(const array *self);

/* Each reads any dtype that it computes on, except that only the first reads floats. */
double array_real(const array *self, int64_t index);
int64_t array_int(const array *self, int64_t index);

/* As array_real and array_put, for `count` elements. Those that are read are `step` apart. */
void array_read(const array *self, int64_t first, int64_t step, int64_t count, double *values);
void array_write(const array *self, int64_t first, int64_t count, const double *values);

double real_in_f16(double value);

/* Each converts as a cast does. */
void array_set_real(const array *self, int64_t index, double value);
void array_set_int(const array *self, int64_t index, int64_t value);

/* Writes the result of an op, which has the precision of f32 before it is stored. */
static inline void array_put(const array *self, int64_t index, double value)
{
    array_set_real(self, index, (float)value);
}

/* The sum of the products of two runs. */
double dot(const double *a, const double *b, int64_t count);

/* Copies the bits of an element between two arrays of one dtype. */
void array_move(const array *to, int64_t to_index, const array *from, int64_t from_index);

#endif
