/* How much precision a user lets a device give up for speed. The config key `precision` sets the
 * level, and a kernel that needs a higher one is passed over. */
#ifndef TENON_PRECISION_H
#define TENON_PRECISION_H

#include <tenon/base.h>

TN_BEGIN_DECLS

/* Each level allows all that those before it do. <tenon/tolerance.h> has their bounds. */
typedef enum tn_precision {
    /* Only what the manual says of each op. */
    TN_PRECISION_STRICT = 0,
    /* Looser bounds; other results for NaN, infinity and subnormals; and activations that are
     * rounded to int8, by block, beside quantized weights. */
    TN_PRECISION_RELAXED = 1,
    /* f32 work that is done in bf16, f16 or TF32, and sums that are accumulated in f16. */
    TN_PRECISION_REDUCED = 2
} tn_precision;

/* "strict", "relaxed" or "reduced"; NULL for a number that is no level. */
TN_API const char *tn_precision_name(tn_precision precision);

TN_END_DECLS
#endif
