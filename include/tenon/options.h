/* Where a new tensor goes, and its dtype. */
#ifndef TENON_OPTIONS_H
#define TENON_OPTIONS_H

#include <tenon/dtype.h>

TN_BEGIN_DECLS

/* Any field may be left out, and the whole pointer may be NULL. Without a device, the tensor goes
 * on the default runtime's chosen device. Without a dtype, it gets the device policy's dtype for
 * its kind, or else f32, i32 or bool. The kind is Float unless it is given. */
typedef struct tn_options {
    uint32_t size;
    bool device_given; /* if set, a NULL device is an error, since a look-up must have failed */
    tn_device *device;
    tn_dtype dtype;
    tn_kind kind;
} tn_options;

/* The function behind TN_OPTIONS, for bindings: sets `size`, and leaves everything else out. */
TN_API void tn_options_init(tn_options *options, size_t size);

/* The function behind TN_OPTIONS in C++: a copy that never changes and lasts as long as the
 * process. Equal options share one, so only new values take memory. If there is no memory left, the
 * result makes the call that gets it fail. */
TN_API const tn_options *tn_options_intern(const tn_options *options);

TN_END_DECLS

/* TN_OPTIONS(.device = d, .dtype = TN_F16) is a `const tn_options *`. In C it lasts to the end of
 * the block. In C++ it works in any scope, and what it points to lasts and never changes.
 * TN_OPTIONS_VALUE(...) is the tn_options itself, to be stored or changed.
 *
 * Both set `device_given` if .device is written, so a NULL from a failed look-up is an error. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `field` starts with a dot */
#ifdef __cplusplus
/* `tn_fields_() .dtype = x` gives a tn_setting_, which tn_set_ then applies to the options. */
template <typename Value, Value tn_options::*Member> struct tn_setting_ {
    Value value;
};
template <typename Value, Value tn_options::*Member> struct tn_field_ {
    explicit tn_field_(int /*so that `= {}` can only mean a Value*/)
    {
    }
    tn_setting_<Value, Member> operator=(Value value) const
    {
        return {value};
    }
};
struct tn_fields_ {
    tn_field_<uint32_t, &tn_options::size> size{0};
    tn_field_<bool, &tn_options::device_given> device_given{0};
    tn_field_<tn_device *, &tn_options::device> device{0};
    tn_field_<tn_dtype, &tn_options::dtype> dtype{0};
    tn_field_<tn_kind, &tn_options::kind> kind{0};
};
inline void tn_set_(tn_options & /*options*/, tn_fields_ /*no field*/)
{
}
inline void tn_set_(tn_options &options, tn_setting_<tn_device *, &tn_options::device> setting)
{
    options.device = setting.value;
    options.device_given = true;
}
template <typename Value, Value tn_options::*Member>
inline void tn_set_(tn_options &options, tn_setting_<Value, Member> setting)
{
    options.*Member = setting.value;
}
template <typename A, typename B, typename C, typename D>
inline tn_options tn_options_of_(A a, B b, C c, D d)
{
    tn_options options = tn_options();
    options.size = sizeof options;
    tn_set_(options, a);
    tn_set_(options, b);
    tn_set_(options, c);
    tn_set_(options, d);
    return options;
}
inline const tn_options *tn_intern_(const tn_options &options)
{
    return tn_options_intern(&options);
}
#define TN_OPTIONS_OF_(a, b, c, d, ...)                                                            \
    tn_options_of_(tn_fields_() a, tn_fields_() b, tn_fields_() c, tn_fields_() d)
#define TN_OPTIONS_VALUE(...) TN_OPTIONS_OF_(__VA_ARGS__, , , , )
#define TN_OPTIONS(...) tn_intern_(TN_OPTIONS_VALUE(__VA_ARGS__))
#else
/* The type of `options .field = value` tells whether the field is the device. */
#define TN_IS_DEVICE_(field)                                                                       \
    __builtin_types_compatible_p(__typeof__((*(tn_options *)0)field), tn_device *)
#define TN_ANY_FIELD_(test, a, b, c, d, ...) ((test(a) + test(b) + test(c) + test(d)) != 0)
#define TN_OPTIONS_VALUE(...)                                                                      \
    ((const tn_options){.size = sizeof(tn_options),                                                \
                        .device_given = TN_ANY_FIELD_(TN_IS_DEVICE_, __VA_ARGS__, , , , ),         \
                        __VA_ARGS__})
#define TN_OPTIONS(...) (&TN_OPTIONS_VALUE(__VA_ARGS__))
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
