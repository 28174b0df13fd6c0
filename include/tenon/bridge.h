/* A tensor can be converted to three lower levels. A bridge is a tensor with a tag for its kind. A
 * dispatch tensor has no such tag. A primitive, in <tenon/primitive.h>, is one backend's own view.
 *
 * No conversion copies data. Each consumes its argument when it succeeds, and leaves it valid with
 * the caller when it fails. The result stays in the argument's scope.
 */
#ifndef TENON_BRIDGE_H
#define TENON_BRIDGE_H

#include <tenon/dtype.h>
#include <tenon/shape.h>

TN_BEGIN_DECLS

typedef struct tn_dispatch_tensor tn_dispatch_tensor;

typedef enum tn_bridge_kind {
    TN_BRIDGE_NONE = 0,
    TN_BRIDGE_FLOAT = 1,
    TN_BRIDGE_INT = 2,
    TN_BRIDGE_BOOL = 3,
    TN_BRIDGE_QFLOAT = 4 /* a quantized tensor, whose tn_kind is Float */
} tn_bridge_kind;

/* It owns `dispatch`, which is NULL after a failure. */
typedef struct tn_bridge {
    tn_bridge_kind kind;
    tn_dispatch_tensor *dispatch;
} tn_bridge;

/* Tags a tensor with the kind of its dtype. */
TN_API tn_bridge tn_into_bridge(tn_tensor *tensor);

/* TN_ERR_KIND_MISMATCH unless both the bridge's tag and its dtype agree with `kind`. */
TN_API tn_tensor *tn_from_bridge(tn_bridge bridge, tn_kind kind);

/* Forgets a tensor's kind. */
TN_API tn_dispatch_tensor *tn_into_dispatch(tn_tensor *tensor);

/* TN_ERR_KIND_MISMATCH unless the dtype is of `kind`. */
TN_API tn_tensor *tn_from_dispatch(tn_dispatch_tensor *dispatch, tn_kind kind);

/* As tn_release and tn_keep. */
TN_API void tn_dispatch_release(tn_dispatch_tensor *dispatch);
TN_API tn_dispatch_tensor *tn_dispatch_keep(tn_dispatch_tensor *dispatch);

/* As the tn_tensor_ accessors. */
TN_API tn_dtype tn_dispatch_dtype(const tn_dispatch_tensor *dispatch);
TN_API tn_shape tn_dispatch_shape(const tn_dispatch_tensor *dispatch);
TN_API tn_list tn_dispatch_strides(const tn_dispatch_tensor *dispatch);
TN_API tn_backend *tn_dispatch_backend(const tn_dispatch_tensor *dispatch);

/* "Float", "Int", "Bool", "QFloat" or "None". */
TN_API const char *tn_bridge_kind_name(tn_bridge_kind kind);

TN_END_DECLS
#endif
