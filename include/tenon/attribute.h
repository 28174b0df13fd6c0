/* An op's attributes as typed values: the axis of a softmax, or the strides of a convolution. */
#ifndef TENON_ATTRIBUTE_H
#define TENON_ATTRIBUTE_H

#include <tenon/dtype.h>
#include <tenon/scalar.h>
#include <tenon/scheme.h>
#include <tenon/shape.h>

TN_BEGIN_DECLS

/* The most that any op has. */
#define TN_MAX_ATTRIBUTES 16

/* The type that an op declares for an attribute, and the values that it takes. */
typedef enum tn_attribute_type {
    TN_ATTRIBUTE_NONE = 0,
    TN_ATTRIBUTE_BOOL = 1,   /* TN_TRUE or TN_FALSE */
    TN_ATTRIBUTE_INT = 2,    /* an int that int64_t holds */
    TN_ATTRIBUTE_UINT = 3,   /* an int that uint64_t holds */
    TN_ATTRIBUTE_FLOAT = 4,  /* a float or an int */
    TN_ATTRIBUTE_SCALAR = 5, /* any scalar, or TN_NO_SCALAR */
    TN_ATTRIBUTE_DTYPE = 6,  /* a dtype */
    TN_ATTRIBUTE_SCHEME = 7, /* a quantization scheme */
    TN_ATTRIBUTE_LIST = 8,   /* a list of ints, or TN_ALL_AXES */
    TN_ATTRIBUTE_PAIR = 9,   /* a list of height and width, or of one int for both */
    TN_ATTRIBUTE_SHAPE = 10  /* a list of sizes */
} tn_attribute_type;

/* One attribute of an op, as tn_op_describe reports it. Neither struct here ever grows. */
typedef struct tn_attribute_info {
    const char *name;
    tn_attribute_type type;
    bool required; /* it has no default */
} tn_attribute_info;

/* One attribute of a call. It borrows its name. Make it with one of the functions below. */
typedef struct tn_attribute {
    const char *name;
    tn_attribute_type type; /* SCALAR, DTYPE, SCHEME or LIST */
    tn_scalar scalar;       /* a dtype or a scheme is its number, as an int */
    tn_list list;
} tn_attribute;

/* For the types BOOL, INT, UINT, FLOAT and SCALAR. An int also serves as a list of one. */
TN_API tn_attribute tn_attribute_scalar(const char *name, tn_scalar value);

/* For the types LIST, PAIR and SHAPE. */
TN_API tn_attribute tn_attribute_list(const char *name, tn_list values);

TN_API tn_attribute tn_attribute_dtype(const char *name, tn_dtype dtype);
TN_API tn_attribute tn_attribute_scheme(const char *name, tn_scheme scheme);

TN_END_DECLS
#endif
