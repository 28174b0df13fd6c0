#include "check/graphs/tensors.h"

#include "check/data/elements.h"
#include "check/data/schemes.h"
#include "check/data/values.h"
#include "frame/output.h"

#include <math.h>
#include <stdlib.h>

layout layout_draw(rng *random, bool written)
{
    return (layout)rng_below(random, written ? LAYOUT_BROADCAST : LAYOUT_MIXED);
}

static uint64_t any_element(const tensor_spec *spec, rng *random)
{
    if (spec->counts) {
        return 1 + (uint64_t)rng_below(random, spec->limit);
    }
    if (tn_dtype_kind(spec->dtype) == TN_KIND_FLOAT) {
        if (spec->special && rng_one_in(random, 24)) {
            const double specials[] = {NAN, INFINITY, -INFINITY, 0, -0.0};
            return element_from_real(spec->dtype, specials[rng_below(random, 5)]);
        }
        uint64_t code =
            element_from_real(spec->dtype, rng_unit(random) * (spec->scale ? spec->scale : 1.5));
        return spec->coarse ? element_coarse(spec->dtype, code) : code;
    }
    if (spec->dtype == TN_BOOL) {
        return !rng_one_in(random, 3);
    }
    return (uint64_t)(rng_below(random, 19) - (tn_dtype_is_signed(spec->dtype) ? 9 : 0));
}

/* The caller frees the result. */
static uint8_t *random_elements(const tensor_spec *spec, int64_t count, rng *random)
{
    uint8_t *data = must(elements_allocate(spec->dtype, count));
    if (spec->limit && !spec->counts) {
        index_spec indices = {.dtype = spec->dtype, .limit = spec->limit};
        if (spec->distinct) {
            indices.along = spec->shape.dims[spec->shape.rank - 1];
            indices.inner = 1;
        }
        values_fill_indices(&indices, random, data, count);
        return data;
    }
    for (int64_t i = 0; i < count; i++) {
        element_store(data, tn_dtype_bits(spec->dtype), i, any_element(spec, random));
    }
    return data;
}

tn_status placed_refill(const placed_tensor *tensor, rng *random)
{
    const tensor_spec *spec = &tensor->spec;
    uint8_t *base = random_elements(spec, shape_count(tensor->place.base), random);
    if (spec->distinct) {
        uint8_t *dense = random_elements(spec, shape_count(spec->shape), random);
        layout_scatter(&tensor->place, tn_dtype_bits(spec->dtype), dense, base);
        free(dense);
    }
    tn_status status = tn_assign_bytes(tensor->base, base, tn_tensor_bytes(tensor->base));
    free(base);
    return status;
}

tn_status placed_make(placed_tensor *tensor, tn_device *device, layout kind, rng *random)
{
    if (kind == LAYOUT_BROADCAST && tensor->spec.distinct) {
        kind = LAYOUT_OFFSET;
    }
    tensor->place = layout_place(kind, tensor->spec.shape, (uint32_t)rng_bits(random));
    tensor->base =
        tn_empty(tensor->place.base, TN_OPTIONS(.device = device, .dtype = tensor->spec.dtype));
    tensor->view = layout_view(&tensor->place, tensor->base);
    return tensor->view ? placed_refill(tensor, random) : tn_last_status();
}

/* Frees `data`. */
static tn_tensor *upload(tn_device *device, tn_dtype dtype, tn_shape shape, uint8_t *data)
{
    tn_tensor *tensor = tn_from_bytes(data, tn_dtype_bytes(dtype, shape_count(shape)), shape,
                                      TN_OPTIONS(.device = device, .dtype = dtype));
    free(data);
    return tensor;
}

tn_tensor *quantized_make(tn_device *device, tn_shape shape, scheme_format format, rng *random)
{
    tn_shape of_values = scheme_values_shape(format, shape);
    tn_shape of_scales = scheme_scales_shape(format, shape);
    uint8_t *values = must(elements_allocate(format.values, shape_count(of_values)));
    uint8_t *scales = must(elements_allocate(format.scales, shape_count(of_scales)));
    scheme_fill_values(format, shape, random, values);
    scheme_fill_scales(format, false, random, scales, shape_count(of_scales));
    const tn_quantization how = scheme_quantization(format, shape.rank);
    tn_tensor *bytes = upload(device, format.values, of_values, values);
    return tn_from_quantized(bytes, upload(device, format.scales, of_scales, scales), shape, &how);
}
