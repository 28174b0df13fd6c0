/* One number, exact for every dtype. */
#ifndef TENON_SCALAR_H
#define TENON_SCALAR_H

#include <tenon/base.h>

TN_BEGIN_DECLS

typedef enum tn_scalar_type {
    TN_SCALAR_NONE = 0,
    TN_SCALAR_FLOAT = 1,
    TN_SCALAR_INT = 2,
    TN_SCALAR_UINT = 3,
    TN_SCALAR_BOOL = 4
} tn_scalar_type;

typedef struct tn_scalar {
    tn_scalar_type type;
    double real;     /* a float's value, or the nearest double to any other */
    int64_t integer; /* an int's value, a uint's bits, or a bool's 0 or 1 */
} tn_scalar;

/* The functions behind the macros below. TN_NO_SCALAR stands for an optional one that is absent. */
TN_API tn_scalar tn_scalar_float(double value);
TN_API tn_scalar tn_scalar_int(int64_t value);
TN_API tn_scalar tn_scalar_uint(uint64_t value);
TN_API tn_scalar tn_scalar_bool(bool value);
TN_API tn_scalar tn_scalar_none(void);

#define TN_FLOAT(value) tn_scalar_float(value)
#define TN_INT(value) tn_scalar_int(value)
#define TN_UINT(value) tn_scalar_uint(value)
#define TN_TRUE tn_scalar_bool(true)
#define TN_FALSE tn_scalar_bool(false)
#define TN_NO_SCALAR tn_scalar_none()

TN_END_DECLS
#endif
