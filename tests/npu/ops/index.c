/* The ops that move elements by index, and concat. */
#include "ops/ops.h"

#include <inttypes.h>
#include <stdlib.h>

tn_status index_read(const array *indices, int64_t place, int64_t length, int64_t *index)
{
    int64_t given = array_int(indices, place);
    if (given < -length || given >= length) {
        return host->fail(TN_ERR_INDEX,
                          "index %" PRId64 " is out of range for an axis of size %" PRId64, given,
                          length);
    }
    *index = given < 0 ? given + length : given;
    return TN_OK;
}

/* Where the axis of x meets the indices: `picked` has the shape of the elements that they name. */
typedef struct picking {
    array x, indices, picked;
    int64_t picks; /* in each line */
    bool per_line; /* each line has indices of its own */
} picking;

/* `totals` has the output's elements as f32 if the op adds, so that each is rounded only once. */
static void write_element(const operation *self, float *totals, int64_t place, const array *values,
                          int64_t i)
{
    if (totals) {
        totals[place] += (float)array_real(values, i);
        array_put(self->out, place, totals[place]);
    } else {
        array_move(self->out, place, values, i);
    }
}

static tn_status pick_with(const operation *self, const picking *how, float *totals)
{
    lines sizes = array_lines(&how->x, self->axis);
    bool writes = self->in[2].dtype;
    const array values = array_spread(&self->in[2], &how->picked);
    for (int64_t i = 0; writes && i < self->out->count; i++) {
        array_move(self->out, i, &how->x, i);
    }
    for (int64_t i = 0; i < how->picked.count; i++) {
        int64_t index = 0;
        int64_t line = i / sizes.inner;
        TRY(index_read(&how->indices, how->per_line ? i : line % how->picks, sizes.length, &index));
        int64_t place = (line / how->picks * sizes.length + index) * sizes.inner + i % sizes.inner;
        if (writes) {
            write_element(self, totals, place, &values, i);
        } else {
            array_move(self->out, i, &how->x, place);
        }
    }
    return TN_OK;
}

static tn_status pick(const operation *self, const picking *how)
{
    if (self->op != TN_OP_INDEX_ADD && !(self->op == TN_OP_SCATTER && self->attrs->add)) {
        return pick_with(self, how, NULL);
    }
    float *totals = calloc((size_t)self->out->count, sizeof *totals);
    if (!totals) {
        return host->fail(TN_ERR_OUT_OF_MEMORY, "no memory is left for the sums");
    }
    for (int64_t i = 0; i < self->out->count; i++) {
        totals[i] = (float)array_real(&how->x, i);
    }
    tn_status status = pick_with(self, how, totals);
    free(totals);
    return status;
}

static bool picking_fits(const operation *self, const picking *how)
{
    return how->indices.dtype == TN_I64 &&
           (self->in[2].dtype ? arrays_have_one_shape(&self->in[0], self->out) &&
                                    array_spreads(&self->in[2], &how->picked)
                              : arrays_have_one_shape(&how->picked, self->out));
}

static picking taking(const operation *self)
{
    const array *x = &self->in[0];
    const array *indices = &self->in[1];
    picking how = {*x, *indices, array_resized(x, self->axis, indices->count), indices->count,
                   false};
    how.picked.rank = 0;
    for (int32_t axis = 0; axis < x->rank; axis++) {
        const int64_t *dims = axis == self->axis ? indices->dims : &x->dims[axis];
        for (int32_t i = 0; i < (axis == self->axis ? indices->rank : 1); i++) {
            how.picked.dims[how.picked.rank++] = dims[i];
        }
    }
    return how;
}

bool take_fits(const operation *self)
{
    if (self->axis >= self->in[0].rank || self->in[0].rank + self->in[1].rank > TN_MAX_RANK + 1) {
        return false;
    }
    picking how = taking(self);
    return picking_fits(self, &how);
}

tn_status take_run(const operation *self)
{
    picking how = taking(self);
    return pick(self, &how);
}

static picking gathering(const operation *self)
{
    int64_t picks = self->in[1].dims[self->axis];
    const array picked = array_resized(self->out, self->axis, picks);
    const array whole = array_resized(self->out, self->axis, self->in[0].dims[self->axis]);
    return (picking){array_spread(&self->in[0], &whole), array_spread(&self->in[1], &picked),
                     picked, picks, true};
}

bool gather_fits(const operation *self)
{
    int32_t rank = self->out->rank;
    if (self->axis >= rank || self->in[0].rank != rank || self->in[1].rank != rank) {
        return false;
    }
    picking how = gathering(self);
    return array_spreads(&self->in[0], &how.x) && array_spreads(&self->in[1], &how.picked) &&
           picking_fits(self, &how);
}

tn_status gather_run(const operation *self)
{
    picking how = gathering(self);
    return pick(self, &how);
}

bool index_assign_fits(const operation *self)
{
    if (self->axis >= self->out->rank || self->in[0].dtype != TN_I64 || self->in[0].rank > 1) {
        return false;
    }
    const array written = array_resized(self->out, self->axis, self->in[0].count);
    return self->in[1].dtype == self->out->dtype && array_spreads(&self->in[1], &written);
}

tn_status index_assign_run(const operation *self)
{
    const array *indices = &self->in[0];
    const array written = array_resized(self->out, self->axis, indices->count);
    const array values = array_spread(&self->in[1], &written);
    lines sizes = array_lines(self->out, self->axis);
    for (int64_t i = 0; i < written.count; i++) {
        int64_t index = 0;
        int64_t line = i / sizes.inner;
        TRY(index_read(indices, line % indices->count, sizes.length, &index));
        array_move(self->out,
                   (line / indices->count * sizes.length + index) * sizes.inner + i % sizes.inner,
                   &values, i);
    }
    return TN_OK;
}

bool concat_fits(const operation *self)
{
    int64_t count = 0;
    for (const array *part = self->in; part < self->in + self->input_count; part++) {
        if (self->axis >= part->rank) {
            return false;
        }
        const array widened = array_resized(part, self->axis, self->out->dims[self->axis]);
        count += arrays_have_one_shape(&widened, self->out) ? part->count : 0;
    }
    return count == self->out->count;
}

tn_status concat_run(const operation *self)
{
    int64_t outer = array_lines(self->out, self->axis).outer;
    int64_t place = 0;
    for (int64_t row = 0; row < outer; row++) {
        for (const array *part = self->in; part < self->in + self->input_count; part++) {
            for (int64_t i = 0; i < part->count / outer; i++) {
                array_move(self->out, place++, part, row * (part->count / outer) + i);
            }
        }
    }
    return TN_OK;
}
