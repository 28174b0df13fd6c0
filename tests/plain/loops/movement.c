/* The ops that move elements, of any size. */
#include "loops/loops.h"

#include <string.h>

static char *element(const tn_operand *operand, int64_t offset)
{
    return (char *)tn_operand_data(operand) + offset * (operand->bits / 8);
}

static void move(const tn_operand *to, int64_t at, const tn_operand *from, int64_t offset)
{
    memcpy(element(to, at), element(from, offset), (size_t)to->bits / 8);
}

static int64_t strided(const tn_operand *operand, int64_t index)
{
    int64_t offset = 0;
    for (int32_t axis = operand->rank - 1; axis > 0; axis--) {
        offset += index % operand->dims[axis] * operand->strides[axis];
        index /= operand->dims[axis];
    }
    return offset + index * operand->strides[0];
}

tn_status loop_assign(const tn_call *call)
{
    const tn_operand *from = call->inputs[0], *to = call->outputs[0];
    for (int64_t i = 0; i < to->count; i++) {
        move(to, strided(to, i), from, strided(from, i));
    }
    return TN_OK;
}

tn_status loop_where(const tn_call *call)
{
    const bool *condition = input(call, 0);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        move(call->outputs[0], i, call->inputs[condition[i] ? 1 : 2], i);
    }
    return TN_OK;
}

tn_status index_wrap(int64_t given, int64_t limit, int64_t *index)
{
    if (given < -limit || given >= limit) {
        return host->fail(TN_ERR_INDEX, "index %lld is out of range for a size of %lld",
                          (long long)given, (long long)limit);
    }
    *index = given < 0 ? given + limit : given;
    return TN_OK;
}

/* The element of x that element `i` of the picked values stands for. */
static tn_status indexed(const tn_call *call, const tn_operand *picked, int64_t i, int64_t *offset)
{
    const int64_t *indices = input(call, 1), *dims = picked->dims;
    bool per_element = call->op == TN_OP_GATHER || call->op == TN_OP_SCATTER;
    int64_t limit = call->inputs[0]->dims[1], index = 0;
    TRY(index_wrap(indices[per_element ? i : i / dims[2] % dims[1]], limit, &index));
    *offset = (i / dims[2] / dims[1] * limit + index) * dims[2] + i % dims[2];
    return TN_OK;
}

/* take and gather. */
tn_status loop_pick(const tn_call *call)
{
    for (int64_t i = 0, offset = 0; i < call->outputs[0]->count; i++) {
        TRY(indexed(call, call->outputs[0], i, &offset));
        move(call->outputs[0], i, call->inputs[0], offset);
    }
    return TN_OK;
}

/* index_add and scatter, on f32. */
tn_status loop_put(const tn_call *call)
{
    bool adds = call->op == TN_OP_INDEX_ADD || call->attrs->add;
    const float *values = input(call, 2);
    float *y = memcpy(output(call), input(call, 0), (size_t)call->outputs[0]->count * sizeof *y);
    for (int64_t i = 0, offset = 0; i < call->inputs[2]->count; i++) {
        TRY(indexed(call, call->inputs[2], i, &offset));
        y[offset] = adds ? y[offset] + values[i] : values[i];
    }
    return TN_OK;
}

tn_status loop_triangle(const tn_call *call)
{
    const int64_t *dims = call->inputs[0]->dims, diagonal = call->attrs->diagonal;
    const float *x = input(call, 0);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        int64_t above = i % dims[2] - i / dims[2] % dims[1];
        bool kept = call->op == TN_OP_TRIL ? above <= diagonal : above >= diagonal;
        ((float *)output(call))[i] = kept ? x[i] : 0;
    }
    return TN_OK;
}

tn_status loop_nonzero(const tn_call *call)
{
    const tn_operand *x = call->inputs[0];
    const bool *flags = input(call, 0);
    int64_t *row = output(call);
    for (int64_t i = 0; i < x->count; i++) {
        if (flags[i]) {
            for (int64_t axis = x->rank - 1, rest = i; axis >= 0; rest /= x->dims[axis--]) {
                row[axis] = rest % x->dims[axis];
            }
            row += x->rank;
        }
    }
    return TN_OK;
}
