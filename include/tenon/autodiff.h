/* Reverse-mode, first-order gradients, on any backend.
 *
 *     tn_device *twin = tn_device_autodiff(device);
 *     tn_tensor *w = tn_require_grad(tn_to_device(weights, twin));
 *     tn_gradients *gradients = tn_backward(loss_of(w));
 *     tn_assign(weights, tn_sub(weights, tn_mul_scalar(tn_grad(gradients, w), TN_FLOAT(0.1))));
 *     tn_gradients_release(gradients);
 *
 * Ops on a twin record their tracked inputs, and ops on the plain device record nothing. So an
 * optimiser updates a parameter there, through the storage that both share. A tracked tensor
 * cannot be written to.
 */
#ifndef TENON_AUTODIFF_H
#define TENON_AUTODIFF_H

#include <tenon/scalar.h>
#include <tenon/status.h>

TN_BEGIN_DECLS

/* A device's twin on the backend "autodiff(NAME)", and the plain device of either. A twin is its
 * own twin. tn_to_device between the two copies nothing, and on the way back stops tracking. */
TN_API tn_device *tn_device_autodiff(tn_device *device);
TN_API tn_device *tn_device_plain(tn_device *device);

/* A new tracked leaf on the same storage, from a float tensor on a twin. */
TN_API tn_tensor *tn_require_grad(const tn_tensor *tensor);

/* Whether it is a tracked leaf, or was computed from one. */
TN_API bool tn_is_require_grad(const tn_tensor *tensor);

/* An untracked handle on the same storage and device. */
TN_API tn_tensor *tn_detach(const tn_tensor *tensor);

typedef struct tn_gradients tn_gradients;

/* The gradients of a tracked tensor with one element. It fails if a value that a gradient needs was
 * written to since the op that used it, or if an op on the way has no gradient. The graph stays, as
 * long as its tensors do. The result is in no scope. */
TN_API tn_gradients *tn_backward(const tn_tensor *loss);

/* Frees them (NULL too). */
TN_API void tn_gradients_release(tn_gradients *gradients);

/* A new handle on a leaf's gradient, on the plain device. It is an error if the loss does not
 * depend on that leaf. */
TN_API tn_tensor *tn_grad(const tn_gradients *gradients, const tn_tensor *leaf_tensor);

/* One call of a custom op, on the way back. The tensors are on the plain device. */
typedef struct tn_gradient_call {
    uint32_t size;
    int32_t input_count, output_count;
    const tn_tensor *const *inputs, *const *outputs, *const *output_gradients;
    const tn_scalar *attributes;
    void *context;
} tn_gradient_call;

/* Returns the gradient of input number `index`, or NULL after a failure. It runs in a scope that
 * frees whatever else it makes. */
typedef tn_tensor *(*tn_gradient_fn)(const tn_gradient_call *call, int32_t index);

/* Gives a custom op of this backend its gradient, written in ordinary ops, once. */
TN_API TN_MUST_USE tn_status tn_register_gradient(tn_backend *backend, const char *name,
                                                  tn_gradient_fn function, void *context);

TN_END_DECLS
#endif
