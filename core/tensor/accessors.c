/* What a program can ask of a tensor without reading it. */
#include "base/error.h"
#include "base/layout.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "tensor/handle.h"
#include "tensor/traced.h"

tn_dtype tn_tensor_dtype(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) ? tensor_shown_dtype(tensor) : TN_DTYPE_NONE;
}

tn_kind tn_tensor_kind(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) ? dtype_table[tensor->view.dtype].kind : TN_KIND_NONE;
}

tn_shape tn_tensor_shape(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) ? tn_shape_make(tensor->view.rank, tensor->view.dims)
                                          : SHAPE_OF_FAILURE;
}

tn_status tn_tensor_check_shape(const tn_tensor *tensor, tn_shape shape)
{
    int64_t count = 0;
    if (!tensor_given(tensor, __func__)) {
        return failed();
    }
    TRY(shape_check(shape.rank, shape.dims, &count));
    if (!shape_equal(shape.rank, shape.dims, tensor->view.rank, tensor->view.dims)) {
        return fail(TN_ERR_SHAPE, "expected shape %s, got %s", SHAPE_TEXT(shape),
                    SHAPE_TEXT(tensor->view));
    }
    return TN_OK;
}

tn_list tn_tensor_strides(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) ? tn_list_make(tensor->view.rank, tensor->view.strides)
                                          : tn_list_make(0, NULL);
}

int64_t tn_tensor_dim(const tn_tensor *tensor, int axis)
{
    int64_t index = axis;
    if (!tensor_given(tensor, __func__)) {
        return 0;
    }
    if (axis_check(&index, tensor->view.rank) != TN_OK) {
        error_prefix("%s", __func__);
        return 0;
    }
    return tensor->view.dims[index];
}

int64_t tn_tensor_count(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) ? tensor->view.count : 0;
}

size_t tn_tensor_bytes(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__)
               ? tn_dtype_bytes(tensor_shown_dtype(tensor), tensor->view.count)
               : 0;
}

tn_device *tn_tensor_device(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) ? tensor->device : NULL;
}

tn_backend *tn_tensor_backend(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) ? tensor->device->backend : NULL;
}

bool tn_tensor_is_contiguous(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) && layout_is_dense(&tensor->view);
}

bool tn_tensor_is_phantom(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) && tensor->phantom;
}

bool tn_tensor_is_writable(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) && (!tensor->phantom || recorder_of(tensor)) &&
           !tensor->history && !tensor->quantized && !tensor_memory_is_read_only(tensor) &&
           !layout_overlaps_itself(&tensor->view);
}
