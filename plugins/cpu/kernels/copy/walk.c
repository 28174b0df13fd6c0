#include "walk.h"

#include <stdlib.h>

enum { NO_AXIS = -1 };

/* The axis, other than `except`, with the smallest stride that moves. */
static int32_t densest_axis(const tn_operand *operand, int32_t except)
{
    int32_t best = NO_AXIS;
    for (int32_t axis = operand->rank - 1; axis >= 0; axis--) {
        if (axis != except && operand->dims[axis] > 1 && operand->strides[axis] != 0 &&
            (best == NO_AXIS || llabs(operand->strides[axis]) < llabs(operand->strides[best]))) {
            best = axis;
        }
    }
    return best;
}

void cpu_walk_plan(cpu_walk *walk, const tn_call *call)
{
    const tn_operand *out = call->outputs[0];
    const int32_t column_axis = densest_axis(out, NO_AXIS);
    int32_t row_axis = densest_axis(out, column_axis);
    walk->transposed = false;
    for (int32_t i = 0; i < call->input_count && row_axis != NO_AXIS && !walk->transposed; i++) {
        const tn_operand *in = call->inputs[i];
        int32_t axis = densest_axis(in, NO_AXIS);
        if (axis != NO_AXIS && axis != column_axis && llabs(in->strides[column_axis]) > 1) {
            walk->transposed = true;
            row_axis = axis;
        }
    }
    walk->operand_count = call->input_count + 1;
    walk->rows = row_axis == NO_AXIS ? 1 : out->dims[row_axis];
    walk->columns = column_axis == NO_AXIS ? 1 : out->dims[column_axis];
    for (int32_t i = 0; i < walk->operand_count; i++) {
        const tn_operand *operand = i == 0 ? out : call->inputs[i - 1];
        walk->origins[i] = tn_operand_data(operand);
        walk->sizes[i] = operand->bits / 8;
        walk->row_strides[i] = row_axis == NO_AXIS ? 0 : operand->strides[row_axis];
        walk->column_strides[i] = column_axis == NO_AXIS ? 1 : operand->strides[column_axis];
        walk->rank = 2;
        for (int32_t axis = out->rank - 1; axis >= 0; axis--) {
            if (axis != row_axis && axis != column_axis && out->dims[axis] > 1) {
                walk->steps[walk->rank] = out->dims[axis];
                walk->jumps[walk->rank++][i] = operand->strides[axis] * walk->sizes[i];
            }
        }
    }
}

void cpu_walk_cut(cpu_walk *walk, int64_t elements, int64_t columns, bool downwards)
{
    walk->column_place = downwards;
    walk->row_place = !downwards;
    walk->patch_rows = cpu_min(walk->rows, elements / cpu_min(columns, walk->columns));
    walk->patch_columns = cpu_min(walk->columns, elements / walk->patch_rows);
    walk->steps[walk->column_place] = cpu_ceil_div(walk->columns, walk->patch_columns);
    walk->steps[walk->row_place] = cpu_ceil_div(walk->rows, walk->patch_rows);
    for (int32_t i = 0; i < walk->operand_count; i++) {
        walk->jumps[walk->column_place][i] =
            walk->patch_columns * walk->column_strides[i] * walk->sizes[i];
        walk->jumps[walk->row_place][i] = walk->patch_rows * walk->row_strides[i] * walk->sizes[i];
    }
    walk->patch_count = 1;
    for (int32_t axis = 0; axis < walk->rank; axis++) {
        walk->patch_count *= walk->steps[axis];
    }
}

static void locate(const cpu_walk *walk, cpu_patch *patch)
{
    const int64_t *place = patch->place;
    for (int32_t i = 0; i < walk->operand_count; i++) {
        int64_t offset = place[0] * walk->jumps[0][i] + place[1] * walk->jumps[1][i];
        for (int32_t axis = 2; axis < walk->rank; axis++) {
            offset += place[axis] * walk->jumps[axis][i];
        }
        patch->data[i] = walk->origins[i] + offset;
    }
    patch->columns = cpu_min(walk->patch_columns,
                             walk->columns - place[walk->column_place] * walk->patch_columns);
    patch->rows = cpu_min(walk->patch_rows, walk->rows - place[walk->row_place] * walk->patch_rows);
}

void cpu_walk_seek(const cpu_walk *walk, int64_t number, cpu_patch *patch)
{
    patch->place[0] = patch->place[1] = 0;
    for (int32_t axis = 0; axis < walk->rank; axis++) {
        patch->place[axis] = number % walk->steps[axis];
        number /= walk->steps[axis];
    }
    locate(walk, patch);
}

void cpu_walk_next(const cpu_walk *walk, cpu_patch *patch)
{
    for (int32_t axis = 0; axis < walk->rank && ++patch->place[axis] == walk->steps[axis]; axis++) {
        patch->place[axis] = 0;
    }
    locate(walk, patch);
}
