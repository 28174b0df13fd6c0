/* Gradients. <tenon/autodiff.h> has the rules, and Device::autodiff gives the twin. */
#ifndef TENON_CPP_AUTODIFF_HPP
#define TENON_CPP_AUTODIFF_HPP

#include <tenon/autodiff.h>
#include <tenon/cpp/tensor.hpp>

namespace tenon
{

inline Tensor require_grad(const Tensor &x)
{
    return Tensor::adopt(tn_require_grad(x.handle()));
}

inline Tensor detach(const Tensor &x)
{
    return Tensor::adopt(tn_detach(x.handle()));
}

/* The gradients of one loss. */
class [[nodiscard]] Gradients : public detail::Shared<tn_gradients>
{
  public:
    Gradients() noexcept = default;

    static Gradients adopt(tn_gradients *gradients)
    {
        return Gradients(gradients);
    }

    /* A leaf's gradient, on the plain device. It throws if the loss does not depend on the leaf. */
    Tensor operator[](const Tensor &leaf) const
    {
        return Tensor::adopt(tn_grad(given("Gradients"), leaf.handle()));
    }

  private:
    explicit Gradients(tn_gradients *gradients) : Shared(gradients, tn_gradients_release)
    {
    }
};

inline Gradients backward(const Tensor &loss)
{
    return Gradients::adopt(tn_backward(loss.handle()));
}

} // namespace tenon
#endif
