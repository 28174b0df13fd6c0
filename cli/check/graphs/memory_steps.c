/* Steps that view, move and overwrite elements. */
#include "check/graphs/steps.h"

static value *any_slice(sketch *s, value *x, int axis)
{
    int size = (int)x->shape.dims[axis], start = below(s, (size + 1) / 2);
    int stop = size - below(s, (size + 1) / 2 - (size > 1 && size % 2));
    return apply(s, ON(x), "slice axis=%d start=%d stop=%d step=%d", axis, start, stop,
                 one_in(s, 3) ? 2 : 1);
}

/* A view, unless it is a reshape that must copy. */
static value *any_view(sketch *s, value *x)
{
    if (x->shape.rank == 0) {
        return apply(s, ON(x), "unsqueeze axes=0");
    }
    int axis = below(s, x->shape.rank);
    switch (below(s, 6)) {
    case 0:
    case 1:
        return any_slice(s, x, axis);
    case 2:
        return apply(s, ON(x), "flip axes=%d", axis);
    case 3:
        return apply(s, ON(x), "reshape shape=%d,-1", (int)x->shape.dims[axis]);
    default:
        return apply(s, ON(x), "transpose axis0=%d axis1=-1", axis ? axis - 1 : 0);
    }
}

void step_view(sketch *s)
{
    value *x = any_view(s, recent(s));
    if (one_in(s, 6) && !s->large) {
        x = apply(s, ON(x), "broadcast_to shape=2,%s", list_text(x->shape).text);
    }
    keep(s, one_in(s, 6) ? apply(s, ON(x), "contiguous") : x);
}

static value *indices(sketch *s, tn_shape shape, int64_t limit, bool distinct)
{
    tensor_spec spec = {one_in(s, 4) ? TN_I32 : TN_I64, shape, .limit = limit,
                        .distinct = distinct};
    return source(s, one_in(s, 4) ? ROLE_CONSTANT : ROLE_INPUT, spec);
}

void step_index(sketch *s)
{
    value *x = recent_with_axis(s);
    int form = below(s, 5);
    /* A scatter that does not add needs distinct indices, which are drawn along the last axis. */
    int axis = form == 4 ? x->shape.rank - 1 : below(s, x->shape.rank);
    int64_t limit = x->shape.dims[axis];
    tn_shape picked = x->shape;
    picked.dims[axis] = any_size(s, limit + (form == 4 ? 0 : 2));
    value *at = indices(s, form < 2 ? TN_SHAPE(picked.dims[axis]) : picked, limit, form == 4);
    if (form == 0 || form == 2) {
        keep(s, apply(s, ON(x, at), "%s axis=%d", form ? "gather" : "take", axis));
        return;
    }
    const char *op = form == 1 ? "index_add" : form == 3 ? "scatter add=true" : "scatter";
    keep(s, apply(s, ON(x, at, fresh(s, picked)), "%s axis=%d", op, axis));
}

void step_join(sketch *s)
{
    value *x = recent_of_rank(s, 2 + below(s, 2));
    if (one_in(s, 2)) {
        value *y = one_in(s, 2) ? fresh(s, x->shape) : apply(s, ON(x), "neg");
        words op = any_of(s, "concat; concat; stack");
        keep(s, apply(s, ON(x, y), "%s axis=%d", op.text, below(s, x->shape.rank)));
    } else if (one_in(s, 2)) {
        const char *lead = x->shape.rank == 3 ? "0," : "";
        keep(s, apply(s, ON(x), "pad before=%s1,0 after=%s0,2 value=1", lead, lead));
    } else {
        keep(s, apply(s, ON(x), "%s", any_of(s, "tril; triu diagonal=1").text));
    }
}

static value *new_variable(sketch *s, value *like)
{
    if (one_in(s, 6) && like->traced && !s->abandoned) {
        return adopt(s, tn_zeros_like(like->tensor), true);
    }
    return source(s, one_in(s, 4) ? ROLE_LOCAL : ROLE_STATE, (tensor_spec){.shape = like->shape});
}

/* As an optimiser does. What it read before the write must keep the old values. */
void step_update(sketch *s)
{
    value *x = recent(s);
    value *variable = new_variable(s, x);
    value *old = apply(s, ON(variable), "%s", any_of(s, "div_scalar value=2; neg;").text);
    value *next = apply(s, ON(old, x), "%s", any_of(s, "add; sub; maximum").text);
    if (one_in(s, 4)) {
        emit(s, variable);
    }
    apply(s, ON(variable, next), "assign");
    if (one_in(s, 3)) {
        keep(s, old);
    }
    keep(s, one_in(s, 2) ? variable : next);
}

static value *writable(sketch *s)
{
    value *x = recent(s);
    return x->writable && !one_in(s, 3) ? x : new_variable(s, x);
}

/* What is written may come from anywhere, the destination itself included. */
static value *written(sketch *s, value *destination)
{
    switch (below(s, 5)) {
    case 0:
        return apply(s, ON(destination), "flip");
    case 1:
        return apply(s, ON(apply(s, ON(destination), "flip"), destination), "sub");
    case 2:
        return apply(s, ON(partner(s, destination->shape), destination), "add");
    default:
        return partner(s, destination->shape);
    }
}

/* Moves the elements along an axis by one place, so that source and destination overlap. */
static void shift(sketch *s, value *x, int axis)
{
    value *head = apply(s, ON(x), "slice axis=%d stop=-1", axis);
    value *tail = apply(s, ON(x), "slice axis=%d start=1", axis);
    operands both = one_in(s, 2) ? ON(head, tail) : ON(tail, head);
    if (one_in(s, 2)) {
        both.values[1] = apply(s, ON(both.values[1]), "neg");
    }
    apply(s, both, "assign");
}

static void write_at_indices(sketch *s, value *destination)
{
    tn_shape shape = destination->shape;
    int axis = below(s, shape.rank);
    int64_t limit = shape.dims[axis];
    shape.dims[axis] = any_size(s, limit);
    value *at = indices(s, TN_SHAPE(shape.dims[axis]), limit, false);
    value *rows = one_in(s, 3) ? apply(s, ON(destination), "slice axis=%d stop=%d", axis,
                                       (int)shape.dims[axis])
                               : partner(s, shape);
    apply(s, ON(destination, at, rows), "index_assign axis=%d", axis);
}

void step_write(sketch *s)
{
    value *x = writable(s);
    value *alias = any_view(s, x);
    words read = any_of(s, "neg; abs; add_scalar value=1");
    value *before = apply(s, ON(alias), "%s", read.text);
    int axis = below(s, x->shape.rank);
    if (one_in(s, 5) && x->shape.rank && x->shape.dims[axis] > 1) {
        shift(s, x, axis);
    } else {
        value *destination = x;
        for (int views = below(s, 3); views > 0; views--) {
            destination = any_view(s, destination);
        }
        if (one_in(s, 5) && destination->shape.rank) {
            write_at_indices(s, destination);
        } else {
            apply(s, ON(destination, written(s, destination)), "assign");
        }
    }
    value *after = apply(s, ON(alias), "%s", read.text);
    keep(s, apply(s, ON(before, after), "%s", any_of(s, "add; sub").text));
    keep(s, x);
}

void step_swap(sketch *s)
{
    value *a = writable(s);
    value *b = new_variable(s, a);
    value *saved = apply(s, ON(a), "%s", any_of(s, "neg; mul_scalar value=1").text);
    apply(s, ON(a, b), "assign");
    apply(s, ON(b, saved), "assign");
    keep(s, b);
    keep(s, a);
}
