/* Reductions, orderings, indexing, joining and views. Each takes the arguments of its function in
 * <tenon/ops.h>, with the defaults of docs/ops.md. */
#ifndef TENON_CPP_OPS_HPP
#define TENON_CPP_OPS_HPP

#include <string>
#include <tenon/cpp/create.hpp>
#include <tenon/invoke.h>
#include <tenon/ops.h>
#include <vector>

namespace tenon
{

inline Tensor sum(const Tensor &x, const Axes &axes = all_axes, bool keepdims = false)
{
    return Tensor::adopt(tn_sum(x.handle(), axes.to_list(), keepdims));
}

inline Tensor prod(const Tensor &x, const Axes &axes = all_axes, bool keepdims = false)
{
    return Tensor::adopt(tn_prod(x.handle(), axes.to_list(), keepdims));
}

inline Tensor mean(const Tensor &x, const Axes &axes = all_axes, bool keepdims = false)
{
    return Tensor::adopt(tn_mean(x.handle(), axes.to_list(), keepdims));
}

inline Tensor max(const Tensor &x, const Axes &axes = all_axes, bool keepdims = false)
{
    return Tensor::adopt(tn_max(x.handle(), axes.to_list(), keepdims));
}

inline Tensor min(const Tensor &x, const Axes &axes = all_axes, bool keepdims = false)
{
    return Tensor::adopt(tn_min(x.handle(), axes.to_list(), keepdims));
}

inline Tensor any(const Tensor &x, const Axes &axes = all_axes, bool keepdims = false)
{
    return Tensor::adopt(tn_any(x.handle(), axes.to_list(), keepdims));
}

inline Tensor all(const Tensor &x, const Axes &axes = all_axes, bool keepdims = false)
{
    return Tensor::adopt(tn_all(x.handle(), axes.to_list(), keepdims));
}

inline Tensor var(const Tensor &x, const Axes &axes = all_axes, bool keepdims = false,
                  double correction = 0)
{
    return Tensor::adopt(tn_var(x.handle(), axes.to_list(), keepdims, correction));
}

inline Tensor argmax(const Tensor &x, int axis = -1, bool keepdims = false)
{
    return Tensor::adopt(tn_argmax(x.handle(), axis, keepdims));
}

inline Tensor argmin(const Tensor &x, int axis = -1, bool keepdims = false)
{
    return Tensor::adopt(tn_argmin(x.handle(), axis, keepdims));
}

inline Tensor cumsum(const Tensor &x, int axis = -1)
{
    return Tensor::adopt(tn_cumsum(x.handle(), axis));
}

inline Tensor cumprod(const Tensor &x, int axis = -1)
{
    return Tensor::adopt(tn_cumprod(x.handle(), axis));
}

inline Tensor sort(const Tensor &x, int axis = -1, bool descending = false)
{
    return Tensor::adopt(tn_sort(x.handle(), axis, descending));
}

inline Tensor argsort(const Tensor &x, int axis = -1, bool descending = false)
{
    return Tensor::adopt(tn_argsort(x.handle(), axis, descending));
}

struct TopK {
    Tensor values, indices;
};

inline TopK topk(const Tensor &x, int64_t k, int axis = -1, bool largest = true)
{
    tn_tensor *indices = nullptr;
    /* Adopting throws only if the call failed, and then there are no indices. */
    Tensor values = Tensor::adopt(tn_topk(x.handle(), k, axis, largest, &indices));
    return {std::move(values), Tensor::adopt(indices)};
}

inline Tensor searchsorted(const Tensor &sorted, const Tensor &values, bool right = false)
{
    return Tensor::adopt(tn_searchsorted(sorted.handle(), values.handle(), right));
}

inline Tensor take(const Tensor &x, const Tensor &indices, int axis = 0)
{
    return Tensor::adopt(tn_take(x.handle(), indices.handle(), axis));
}

inline Tensor gather(const Tensor &x, const Tensor &indices, int axis = 0)
{
    return Tensor::adopt(tn_gather(x.handle(), indices.handle(), axis));
}

inline Tensor scatter(const Tensor &x, const Tensor &indices, const Tensor &values, int axis = 0,
                      bool adds = false)
{
    return Tensor::adopt(tn_scatter(x.handle(), indices.handle(), values.handle(), axis, adds));
}

inline Tensor index_add(const Tensor &x, const Tensor &indices, const Tensor &values, int axis = 0)
{
    return Tensor::adopt(tn_index_add(x.handle(), indices.handle(), values.handle(), axis));
}

inline Tensor nonzero(const Tensor &x)
{
    return Tensor::adopt(tn_nonzero(x.handle()));
}

inline Tensor gather_nd(const Tensor &x, const Tensor &indices, int batch_axes = 0)
{
    return Tensor::adopt(tn_gather_nd(x.handle(), indices.handle(), batch_axes));
}

inline Tensor scatter_nd(const Tensor &x, const Tensor &indices, const Tensor &values,
                         tn_reduction reduction = TN_REDUCTION_NONE)
{
    return Tensor::adopt(tn_scatter_nd(x.handle(), indices.handle(), values.handle(), reduction));
}

inline Tensor concat(const std::vector<Tensor> &parts, int axis = 0)
{
    return Tensor::adopt(
        tn_concat(detail::handles_of(parts).data(), detail::count32(parts.size()), axis));
}

inline Tensor stack(const std::vector<Tensor> &parts, int axis = 0)
{
    return Tensor::adopt(
        tn_stack(detail::handles_of(parts).data(), detail::count32(parts.size()), axis));
}

inline Tensor pad(const Tensor &x, const Ints &before, const Ints &after, Scalar value = 0)
{
    return Tensor::adopt(tn_pad(x.handle(), before.to_list(), after.to_list(), value.get()));
}

inline Tensor pad(const Tensor &x, const Ints &before, const Ints &after, tn_border border)
{
    return Tensor::adopt(tn_pad_with(x.handle(), before.to_list(), after.to_list(), border));
}

inline Tensor tril(const Tensor &x, int64_t diagonal = 0)
{
    return Tensor::adopt(tn_tril(x.handle(), diagonal));
}

inline Tensor triu(const Tensor &x, int64_t diagonal = 0)
{
    return Tensor::adopt(tn_triu(x.handle(), diagonal));
}

inline Tensor reshape(const Tensor &x, const Shape &shape)
{
    return Tensor::adopt(tn_reshape(x.handle(), shape.to_shape()));
}

inline Tensor broadcast_to(const Tensor &x, const Shape &shape)
{
    return Tensor::adopt(tn_broadcast_to(x.handle(), shape.to_shape()));
}

inline Tensor permute(const Tensor &x, const Ints &axes)
{
    return Tensor::adopt(tn_permute(x.handle(), axes.to_list()));
}

/* Without axes, it swaps the last two. */
inline Tensor transpose(const Tensor &x, int axis0 = -2, int axis1 = -1)
{
    return Tensor::adopt(tn_transpose(x.handle(), axis0, axis1));
}

/* A `start` or a `stop` that is std::nullopt is the end that Python would take for the step. */
inline Tensor slice(const Tensor &x, int axis, std::optional<int64_t> start,
                    std::optional<int64_t> stop = std::nullopt, int64_t step = 1)
{
    return Tensor::adopt(tn_slice(x.handle(), axis, start.value_or(step < 0 ? INT64_MAX : 0),
                                  stop.value_or(step < 0 ? INT64_MIN : INT64_MAX), step));
}

inline Tensor flip(const Tensor &x, const Axes &axes = all_axes)
{
    return Tensor::adopt(tn_flip(x.handle(), axes.to_list()));
}

inline Tensor squeeze(const Tensor &x, const Axes &axes = all_axes)
{
    return Tensor::adopt(tn_squeeze(x.handle(), axes.to_list()));
}

inline Tensor unsqueeze(const Tensor &x, const Ints &axes)
{
    return Tensor::adopt(tn_unsqueeze(x.handle(), axes.to_list()));
}

inline Tensor contiguous(const Tensor &x)
{
    return Tensor::adopt(tn_contiguous(x.handle()));
}

/* The same elements in storage of their own. A quantized tensor never changes, so it is shared. */
inline Tensor copy(const Tensor &x)
{
    return x.dtype() == TN_QFLOAT ? x : Tensor::adopt(tn_cast(x.handle(), x.dtype()));
}

/* Runs any op by name, custom ones too, with attributes such as "axis=-1". */
inline std::vector<Tensor> invoke_op(const std::string &name,
                                     const std::vector<OptionalTensor> &inputs,
                                     const std::vector<std::string> &attributes = {},
                                     const Options &options = {})
{
    const auto handles = detail::handles_of(inputs);
    const auto texts = detail::c_strings(attributes);
    auto call = detail::sized<tn_invocation>();
    call.name = detail::c_string(name);
    call.inputs = handles.data();
    call.input_count = detail::count32(handles.size());
    call.attributes = texts.data();
    call.attribute_count = detail::count32(texts.size());
    call.options = inputs.empty() ? options.get() : nullptr;
    detail::Outputs outputs(TN_MAX_OUTPUTS);
    return outputs.take(tn_invoke(&call, outputs.data(), TN_MAX_OUTPUTS));
}

} // namespace tenon
#endif
