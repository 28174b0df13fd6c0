/* The public functions of resize and grid_sample. */
#include "base/sized.h"
#include "ops/run/dispatch.h"

#include <tenon/ops.h>

tn_tensor *tn_resize_with(const tn_tensor *x, tn_list size, const tn_resize_options *options)
{
    tn_resize_options ours;
    if (!options || options->size < sizeof options->size) {
        return fail_null(TN_ERR_INVALID_ARGUMENT,
                         "resize: expected options with their size set, as in {.size = sizeof "
                         "options}");
    }
    sized_read(&ours, sizeof ours, options);
    return op_result(TN_OP_RESIZE, INPUTS(x),
                     &(op_args){.axes = size,
                                .attrs = {.interpolation = ours.interpolation,
                                          .coordinates = ours.coordinates,
                                          .antialias = ours.antialias,
                                          .exclude_outside = ours.exclude_outside,
                                          .alpha = ours.alpha.type ? ours.alpha.real : -0.75,
                                          .scales = {ours.scales[0], ours.scales[1]},
                                          .shifts = {ours.shifts[0], ours.shifts[1]}}});
}

tn_tensor *tn_resize(const tn_tensor *x, tn_list size, tn_interpolation interpolation,
                     tn_coordinates coordinates)
{
    const tn_resize_options options = {
        .size = sizeof options, .interpolation = interpolation, .coordinates = coordinates};
    return tn_resize_with(x, size, &options);
}

tn_tensor *tn_grid_sample(const tn_tensor *x, const tn_tensor *grid, tn_interpolation interpolation,
                          tn_coordinates coordinates, tn_border border)
{
    return op_result(TN_OP_GRID_SAMPLE, INPUTS(x, grid),
                     &(op_args){.attrs = {.interpolation = interpolation,
                                          .coordinates = coordinates,
                                          .border = border}});
}
