#include "check/graphs/choices.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The most elements that a graph starts with, and that its steps go on with. */
enum { FIRST_COUNT = 1200, MOST_COUNT = 4000, MOST_LARGE_COUNT = 200000 };

int below(sketch *s, int64_t limit)
{
    return (int)rng_below(&s->random, limit);
}

bool one_in(sketch *s, int odds)
{
    return rng_one_in(&s->random, odds);
}

words any_of(sketch *s, const char *parts)
{
    int count = 1;
    for (const char *at = parts; *at; at++) {
        count += *at == ';';
    }
    for (int skipped = below(s, count); skipped > 0; skipped--) {
        parts += strcspn(parts, ";") + 1;
    }
    words chosen;
    snprintf(chosen.text, sizeof chosen.text, "%.*s", (int)strcspn(parts, ";"), parts);
    return chosen;
}

const char *any_flag(sketch *s)
{
    return one_in(s, 2) ? "true" : "false";
}

words list_text(tn_shape list)
{
    words out = {""};
    for (int32_t i = 0; i < list.rank; i++) {
        size_t used = strlen(out.text);
        snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64, i ? "," : "", list.dims[i]);
    }
    return out;
}

int64_t any_size(sketch *s, int64_t most)
{
    static const int64_t sizes[] = {1, 2, 3, 3, 4, 5, 7, 8, 9, 13, 16, 17, 31, 32, 33, 64, 67, 130};
    int64_t count = 1;
    while (count < (int64_t)(sizeof sizes / sizeof sizes[0]) && sizes[count] <= most) {
        count++;
    }
    return sizes[below(s, count)];
}

tn_shape any_shape(sketch *s, int32_t rank)
{
    tn_shape shape = {.rank = rank};
    int64_t room = FIRST_COUNT;
    for (int32_t axis = rank - 1; axis >= 0; axis--) {
        shape.dims[axis] = any_size(s, room >> 2 * axis > 3 ? room >> 2 * axis : 3);
        room /= shape.dims[axis];
    }
    return shape;
}

value *fresh(sketch *s, tn_shape shape)
{
    static const role roles[] = {ROLE_INPUT,    ROLE_INPUT, ROLE_INPUT, ROLE_CONSTANT,
                                 ROLE_CONSTANT, ROLE_STATE, ROLE_LOCAL};
    return source(s, ONE_OF(s, roles), (tensor_spec){.shape = shape});
}

value *weight(sketch *s, tn_shape shape, double scale)
{
    static const role roles[] = {ROLE_CONSTANT, ROLE_CONSTANT, ROLE_CONSTANT, ROLE_INPUT,
                                 ROLE_STATE};
    return source(s, ONE_OF(s, roles), (tensor_spec){.shape = shape, .scale = scale});
}

value *recent(sketch *s)
{
    if (s->pool_count == 0) {
        return fresh(s, TN_SHAPE(3));
    }
    return s->pool[one_in(s, 4) ? below(s, s->pool_count) : s->pool_count - 1];
}

value *recent_of_rank(sketch *s, int32_t rank)
{
    value *x = recent(s);
    if (x->shape.rank == rank) {
        return x;
    }
    tn_shape shape = {.rank = rank};
    for (int32_t axis = 0; axis < rank; axis++) {
        shape.dims[axis] = 1;
    }
    for (int32_t axis = 0; axis < x->shape.rank; axis++) {
        int32_t place = axis + rank - x->shape.rank;
        shape.dims[place < 0 ? 0 : place] *= x->shape.dims[axis];
    }
    return apply(s, ON(x), "reshape shape=%s", list_text(shape).text);
}

value *recent_with_axis(sketch *s)
{
    value *x = recent(s);
    return x->shape.rank ? x : apply(s, ON(x), "unsqueeze axes=0");
}

static bool broadcasts_to(tn_shape from, tn_shape to)
{
    bool fits = from.rank <= to.rank;
    for (int32_t i = 1; i <= from.rank && fits; i++) {
        fits = from.dims[from.rank - i] == 1 || from.dims[from.rank - i] == to.dims[to.rank - i];
    }
    return fits;
}

value *partner(sketch *s, tn_shape shape)
{
    for (int tries = 0; tries < 2 && s->pool_count > 1 && !one_in(s, 3); tries++) {
        value *old = s->pool[below(s, s->pool_count - 1)];
        if (broadcasts_to(old->shape, shape)) {
            return old;
        }
    }
    if (one_in(s, 2)) {
        int32_t dropped = one_in(s, 2) ? below(s, shape.rank + 1) : 0;
        shape = tn_shape_make(shape.rank - dropped, shape.dims + dropped);
        for (int32_t axis = 0; axis < shape.rank; axis++) {
            shape.dims[axis] = one_in(s, 3) ? 1 : shape.dims[axis];
        }
    }
    return fresh(s, shape);
}

void keep(sketch *s, value *x)
{
    if (s->abandoned) {
        return;
    }
    bool fits = x->dtype == s->dtype && s->pool_count < MAX_POOL && x->shape.rank <= 5 &&
                shape_count(x->shape) <= (s->large ? MOST_LARGE_COUNT : MOST_COUNT);
    if (fits) {
        s->pool[s->pool_count++] = x;
    }
    if (!fits || one_in(s, 8)) {
        emit(s, x);
    }
}
