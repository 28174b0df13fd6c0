/* The reducer that folds values of type T with COMBINE: NAME_along, NAME_across and NAME_merge.
 * Included once for each, by wide.c. */
#define NAMED(part) CPU_JOIN(NAME, part)

static void NAMED(along)(const reduce_state *state, const reduce_block *block)
{
    for (int64_t lane = 0; lane < block->lanes; lane++) {
        const T *x = (const T *)block->data + lane * block->pitch;
        T value = ((T *)state->values)[lane];
        for (int64_t step = 0; step < block->steps; step++) {
            value = COMBINE(value, x[step]);
        }
        ((T *)state->values)[lane] = value;
    }
}

static void NAMED(row)(void *restrict values, const T *x, int64_t lanes)
{
    for (int64_t lane = 0; lane < lanes; lane++) {
        ((T *)values)[lane] = COMBINE(((T *)values)[lane], x[lane]);
    }
}

static void NAMED(across)(const reduce_state *state, const reduce_block *block)
{
    for (int64_t step = 0; step < block->steps; step++) {
        NAMED(row)(state->values, (const T *)block->data + step * block->pitch, block->lanes);
    }
}

static void NAMED(merge)(const reduce_state *state, const reduce_state *later,
                         const reduce_block *block)
{
    NAMED(row)(state->values, later->values, block->lanes);
}

#undef NAME
#undef T
#undef COMBINE
