/* Reverse-mode, first-order gradients, on any backend.
 *
 *     tn_device *twin = tn_device_autodiff(device);
 *     tn_tensor *w = tn_require_grad(tn_to_device(weights, twin));
 *     tn_gradients *gradients = tn_backward(loss_of(w));
 *     tn_assign(weights, tn_sub(weights, tn_mul_scalar(tn_grad(gradients, w), TN_FLOAT(0.1))));
 *     tn_gradients_release(gradients);
 *
 * Each device has an autodiff twin, which shares its memory. Ops on the twin record their tracked
 * inputs, and ops on the plain device record nothing. A tracked tensor cannot be written to, so an
 * optimiser updates a parameter on the plain device, through the storage that both share.
 */
#ifndef TENON_AUTODIFF_H
#define TENON_AUTODIFF_H

#include <tenon/scalar.h>
#include <tenon/status.h>

TN_BEGIN_DECLS

/* tn_device_autodiff gives a device's twin, whose backend is "autodiff(NAME)". Given a twin, it
 * gives that same twin. tn_device_plain gives the plain device of either. tn_to_device between the
 * two copies nothing, and a tensor that is moved to the plain device is no longer tracked. */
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
 * written to since the op that used it, or if an op on the way has no gradient. The graph is kept
 * for as long as its tensors live. No scope owns the result, so the caller releases it. */
TN_API tn_gradients *tn_backward(const tn_tensor *loss);

/* Frees them (NULL too). */
TN_API void tn_gradients_release(tn_gradients *gradients);

/* A new handle on a leaf's gradient, on the plain device. It is an error if the loss does not
 * depend on that leaf. */
TN_API tn_tensor *tn_grad(const tn_gradients *gradients, const tn_tensor *leaf_tensor);

/* One call of a custom op, as the backward pass sees it. The tensors are on the plain device. */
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

/* Gives a custom op of this backend a gradient function, which is written with ordinary ops. It can
 * be set only once for each op. */
TN_API TN_MUST_USE tn_status tn_register_gradient(tn_backend *backend, const char *name,
                                                  tn_gradient_fn function, void *context);

TN_END_DECLS
#endif
