/* The gradients of resize and grid_sample. */
#include "autodiff/rules/rules.h"
#include "base/shape.h"
#include "ops/compose/gradients/blocks.h"
#include "ops/compose/grid_sample.h"
#include "ops/compose/resize.h"
#include "tensor/scope.h"

static tn_tensor *resize(step *s, int32_t index)
{
    return s->g->view.count ? resize_gradient_by_taps(s->args, s->g, operand_shape(s, index))
                            : filled(s, operand_shape(s, index), 0);
}

/* The part of `x` that a block of [batch, channels, points] covers, where `along` says which axis
 * of the block the second axis of `x` is. */
static tn_tensor *part_of(const block *at, const tn_tensor *x, int along)
{
    tn_tensor *members = tn_slice(x, 0, at->start[0], at->start[0] + at->size[0], 1);
    return tn_slice(members, 1, at->start[along], at->start[along] + at->size[along], 1);
}

static tn_status add_block(const step *s, int32_t index, grid_call call, const block *at,
                           const tn_tensor *g, tn_tensor *total)
{
    call.shape.dims[0] = at->size[0];
    call.shape.dims[1] = at->size[1];
    call.grid = widened(s, part_of(at, call.grid, 2));
    g = widened(s, block_part(at, g));
    if (index == 0) {
        return deposit(part_of(at, total, 1), grid_sample_input_gradient(&call, g),
                       at->start[2] > 0);
    }
    call.x = widened(s, part_of(at, call.x, 1));
    return deposit(part_of(at, total, 2), grid_sample_grid_gradient(&call, g), at->start[1] > 0);
}

/* Its operands do not broadcast to one shape, so it cuts its own blocks. */
static tn_tensor *grid_sample(step *s, int32_t index)
{
    grid_call call = {&s->args->attrs, s->x[0], .shape = operand_shape(s, 0)};
    if (s->g->view.count == 0 ||
        (index == 1 && call.attrs->interpolation == TN_INTERPOLATION_NEAREST)) {
        return filled(s, operand_shape(s, index), 0);
    }
    const int64_t *dims = s->g->view.dims;
    tn_shape whole = TN_SHAPE(dims[0], dims[1], shape_product(dims, 2, s->g->view.rank));
    tn_shape points = TN_SHAPE(dims[0], whole.dims[2], call.shape.rank - 2);
    call.grid = tn_reshape(s->x[1], points);
    tn_tensor *g = tn_reshape(s->g, whole);
    tn_tensor *total = new_total(s, index ? points : call.shape, wide_dtype(s));
    int64_t limit = block_limit(s->g->device, job_size(s, 2)) / grid_sample_taps(&call);
    block at = block_first(whole, 0, limit);
    tn_status status = TN_OK;
    do {
        scope temporaries;
        scope_enter(&temporaries);
        status = add_block(s, index, call, &at, g, total);
        scope_leave(&temporaries, NULL);
    } while (status == TN_OK && block_next(&at));
    return status == TN_OK ? tn_reshape(total, operand_shape(s, index)) : NULL;
}

const gradient_rule sampling_rules[] = {
    {TN_OP_RESIZE, resize, {0}, WIDENS | BY_UNRESIZED},
    {TN_OP_GRID_SAMPLE, grid_sample, {X1, X0 | X1}, 0},
    {0},
};
