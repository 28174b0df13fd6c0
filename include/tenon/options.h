/* Where a new tensor goes, and its dtype. */
#ifndef TENON_OPTIONS_H
#define TENON_OPTIONS_H

#include <tenon/dtype.h>

TN_BEGIN_DECLS

/* Any field, or the whole pointer, may be left out. Without a device, it is the default runtime's
 * choice. Without a dtype, the kind (Float unless given) takes the device policy's dtype, else f32,
 * i32 or bool. */
typedef struct tn_options {
    uint32_t size;
    bool device_given; /* makes a NULL device an error: the sign of a look-up that failed */
    tn_device *device;
    tn_dtype dtype;
    tn_kind kind;
} tn_options;

/* The function behind TN_OPTIONS, for bindings: sets `size`, and leaves everything else out. */
TN_API void tn_options_init(tn_options *options, size_t size);

TN_END_DECLS

/* TN_OPTIONS(.device = d, .dtype = TN_F16) is a `const tn_options *`. In C it lasts to the end of
 * the block, and in C++ until the same expression runs again on that thread.
 *
 * The type of `options .field = value` tells whether the field is the device, which is how a NULL
 * that was written differs from one that was left out. */
#define TN_ANY_FIELD_(test, a, b, c, d, ...) ((test(a) + test(b) + test(c) + test(d)) != 0)
/* NOLINTBEGIN(bugprone-macro-parentheses): `field` starts with a dot */
#ifdef __cplusplus
inline int tn_is_device_(tn_device *& /*field*/)
{
    return 1;
}
template <typename Other> inline int tn_is_device_(Other & /*field*/)
{
    return 0;
}
#define TN_SET_FIELD_(field) tn_is_device_(tn_new_ field)
#define TN_OPTIONS(...)                                                                            \
    ([&]() -> const tn_options * {                                                                 \
        static thread_local tn_options tn_kept_;                                                   \
        tn_options tn_new_ = tn_options();                                                         \
        tn_new_.size = sizeof tn_new_;                                                             \
        tn_new_.device_given = TN_ANY_FIELD_(TN_SET_FIELD_, __VA_ARGS__, , , , );                  \
        return &(tn_kept_ = tn_new_);                                                              \
    }())
#else
#define TN_IS_DEVICE_(field)                                                                       \
    __builtin_types_compatible_p(__typeof__((*(tn_options *)0)field), tn_device *)
#define TN_OPTIONS(...)                                                                            \
    (&(const tn_options){.size = sizeof(tn_options),                                               \
                         .device_given = TN_ANY_FIELD_(TN_IS_DEVICE_, __VA_ARGS__, , , , ),        \
                         __VA_ARGS__})
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
