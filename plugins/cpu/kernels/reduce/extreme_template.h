/* The reducer of max, min, argmax and argmin for the type T, which is a signed int or, if IS_FLOAT
 * is 1, a float. Included once for each, by extreme.c.
 *
 * It finds the largest key. A key is an element with some bits flipped, which turns a minimum into
 * a maximum and an unsigned order into a signed one. */
#define OF_T(name) CPU_JOIN(name, T)
#define VT OF_T(vector)
#define LANES ((int64_t)(VECTOR_BYTES / sizeof(T)))

typedef T VT __attribute__((vector_size(VECTOR_BYTES)));

#if IS_FLOAT
#define KEY(x, flip) ((x) * (flip))
#define IS_NAN(x) isnan(x)
#define VECTOR_IS_NAN(x) ((x) != (x)) /* NOLINT(misc-redundant-expression) */
#define VECTOR_KEY(x, flip) ((VT)((vi32)(x) ^ ((vi32)((flip) - (VT){0}) & (vi32)(-(VT){0}))))
#define VECTOR_MAX _Generic((T)0, f32 : vf32_max, f64 : vf64_max)
#else
#define KEY(x, flip) ((T)((x) ^ (flip)))
#define IS_NAN(x) false
#define VECTOR_IS_NAN(x) (x)
#define VECTOR_KEY(x, flip) ((x) ^ (flip))
#define VECTOR_MAX(a, b) ((b) ^ (((a) ^ (b)) & (VT)((a) > (b))))
#endif

static T OF_T(flip_for)(const tn_call *call)
{
    const bool least = call->op == TN_OP_MIN || call->op == TN_OP_ARGMIN || call->op == TN_OP_ALL;
#if IS_FLOAT
    return least ? -1 : 1;
#else
    const bool is_unsigned = cpu_dtype_in(call->inputs[0]->dtype, TN_DTYPES_UNSIGNED);
    return (T)((least ? -1 : 0) ^ (is_unsigned ? TYPE_MIN(T) : 0));
#endif
}

/* The first NaN beats everything. */
CPU_INLINE bool OF_T(beats)(T key, T best)
{
    return !(key <= best) & !IS_NAN(best);
}

CPU_INLINE T OF_T(larger)(T key, T best)
{
    return (T)(((key > best) | IS_NAN(key)) ? key : best);
}

CPU_INLINE vf32 OF_T(larger_lanes)(vf32 a, vf32 b)
{
    return (vf32)VECTOR_MAX((VT)a, (VT)b);
}

/* Vector number `vector` of a run. One that would pass the end overlaps the one before instead. */
CPU_INLINE int64_t OF_T(place_of)(int64_t vector, int64_t count)
{
    return cpu_min(vector * LANES, count - LANES);
}

/* The largest keys of a group of vectors. `probe` becomes NaN if an element is, and seldom else. */
CPU_INLINE VT OF_T(group_keys)(const T *x, int64_t count, T flip, VT *probe)
{
    VT keys[GROUP];
    for (int64_t k = 0; k < GROUP; k++) {
        keys[k] = VECTOR_KEY((VT)vf32_load((const float *)(x + OF_T(place_of)(k, count))), flip);
    }
    if (IS_FLOAT) {
        *probe += (keys[0] + keys[1]) + (keys[2] + keys[3]);
    }
    const VT first = VECTOR_MAX(keys[0], keys[1]);
    const VT second = VECTOR_MAX(keys[2], keys[3]);
    return VECTOR_MAX(first, second);
}

/* Where `key` first is. Its place is random, so the search has no branch to mispredict. */
CPU_INLINE int64_t OF_T(find)(T key, const VT *groups, const T *x, int64_t count, T flip)
{
    uint64_t holders = 0;
    for (int64_t g = (count - 1) / (GROUP * LANES); g >= 0; g--) {
        holders = 2 * holders + (vi32_first_byte((vi32)(groups[g] == key)) < VECTOR_BYTES);
    }
    const int64_t group = __builtin_ctzll(holders);
    int64_t found = count;
    for (int64_t k = 0; k < GROUP; k++) {
        const int64_t i = OF_T(place_of)(group * GROUP + k, count);
        const VT some = (VT)vf32_load((const float *)(x + i));
        const int64_t byte = vi32_first_byte((vi32)(some == KEY(key, flip)));
        found = cpu_min(found, i + byte / (int64_t)sizeof(T) + byte / VECTOR_BYTES * count);
    }
    return found;
}

/* Folds in a run of one vector to MOST_GROUPS groups, unless it may hold a NaN. `index` is NULL if
 * it is not wanted. */
CPU_INLINE bool OF_T(fold_run)(T *best, int64_t *index, int64_t first, const T *x, int64_t count,
                               T flip)
{
    VT groups[MOST_GROUPS];
    VT probe = {0};
    const int64_t last = (count - 1) / (GROUP * LANES);
    VT top = *best - (VT){0};
    for (int64_t g = 0; g < last; g++) {
        groups[g] = OF_T(group_keys)(x + g * GROUP * LANES, GROUP * LANES, flip, &probe);
        top = VECTOR_MAX(top, groups[g]);
    }
    const int64_t done = last * GROUP * LANES;
    groups[last] = OF_T(group_keys)(x + done, count - done, flip, &probe);
    top = VECTOR_MAX(top, groups[last]);
    if (IS_FLOAT && vi32_any((vi32)VECTOR_IS_NAN(probe))) {
        return false;
    }
    top = (VT)vf32_fold((vf32)top, sizeof(T) == 8 ? 2 : 1, OF_T(larger_lanes));
    T key = top[0];
    for (int64_t lane = 1; lane < LANES / VF32_LANES; lane++) {
        key = (T)(top[lane] > key ? top[lane] : key);
    }
    if (index && key > *best) {
        *index = first + OF_T(find)(key, groups, x, count, flip);
    }
    *best = key;
    return true;
}

static void OF_T(along)(const reduce_state *state, const reduce_block *block)
{
    const T flip = OF_T(flip_for)(state->call);
    const bool indexed = reduce_gives_index(state->call->op);
    for (int64_t lane = 0; lane < block->lanes; lane++) {
        const T *x = (const T *)block->data + lane * block->pitch;
        int64_t *index = (int64_t *)state->extras + lane;
        T best = ((T *)state->values)[lane];
        for (int64_t i = 0; i < block->steps && !IS_NAN(best);) {
            const int64_t count = cpu_min(block->steps - i, LANES * GROUP * MOST_GROUPS);
            const int64_t end = i + count;
            if (count >= LANES && OF_T(fold_run)(&best, indexed ? index : NULL, block->first + i,
                                                 x + i, count, flip)) {
                i = end;
            }
            for (; i < end; i++) {
                if (OF_T(beats)(KEY(x[i], flip), best)) {
                    best = KEY(x[i], flip);
                    *index = block->first + i;
                }
            }
        }
        ((T *)state->values)[lane] = best;
    }
}

static void OF_T(keep_values)(T *restrict best, const T *x, int64_t lanes, T flip)
{
    for (int64_t lane = 0; lane < lanes; lane++) {
        const T key = KEY(x[lane], flip);
        best[lane] = OF_T(larger)(key, best[lane]);
    }
}

static void OF_T(keep_indices)(T *restrict best, int64_t *restrict indices, const T *x,
                               int64_t lanes, T flip, int64_t step)
{
    for (int64_t lane = 0; lane < lanes; lane++) {
        const T key = KEY(x[lane], flip);
        const T old = best[lane];
        const int64_t wins = -(int64_t)OF_T(beats)(key, old);
        best[lane] = OF_T(larger)(key, old);
        indices[lane] ^= (indices[lane] ^ step) & wins;
    }
}

static void OF_T(across)(const reduce_state *state, const reduce_block *block)
{
    const T flip = OF_T(flip_for)(state->call);
    for (int64_t step = 0; step < block->steps; step++) {
        const T *x = (const T *)block->data + step * block->pitch;
        if (reduce_gives_index(state->call->op)) {
            OF_T(keep_indices)
            (state->values, state->extras, x, block->lanes, flip, block->first + step);
        } else {
            OF_T(keep_values)(state->values, x, block->lanes, flip);
        }
    }
}

static void OF_T(merge)(const reduce_state *state, const reduce_state *later,
                        const reduce_block *block)
{
    T *best = state->values;
    const T *keys = later->values;
    for (int64_t lane = 0; lane < block->lanes; lane++) {
        if (OF_T(beats)(keys[lane], best[lane])) {
            best[lane] = keys[lane];
            ((int64_t *)state->extras)[lane] = ((const int64_t *)later->extras)[lane];
        }
    }
}

static void OF_T(finish)(const reduce_state *state, int64_t lanes, int64_t steps CPU_UNUSED)
{
    const T flip = OF_T(flip_for)(state->call);
    T *best = state->values;
    for (int64_t lane = 0; lane < lanes; lane++) {
        best[lane] = KEY(best[lane], flip);
    }
}

#undef T
#undef IS_FLOAT
#undef KEY
#undef IS_NAN
#undef VECTOR_IS_NAN
#undef VECTOR_KEY
#undef VECTOR_MAX
