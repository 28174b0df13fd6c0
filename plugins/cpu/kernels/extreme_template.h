/* The reducer of max, min, argmax and argmin for the type T, which is a signed int or, if IS_FLOAT
 * is 1, a float. Included once for each, by reduce_extreme.c.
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
#define VECTOR_KEY(x, flip) ((VT)((vi32)(x) ^ ((vi32)((flip) - (VT){0}) & (vi32)(-(VT){0}))))
#define VECTOR_MAX _Generic((T)0, f32 : vf32_max, f64 : vf64_max)
#else
#define KEY(x, flip) ((T)((x) ^ (flip)))
#define IS_NAN(x) false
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

CPU_INLINE VT OF_T(load_keys)(const T *x, T flip)
{
    return VECTOR_KEY((VT)vf32_load((const float *)x), flip);
}

/* Where a lane of either is NaN. */
CPU_INLINE vi32 OF_T(unordered)(VT a, VT b)
{
#if IS_FLOAT
    return (vi32)((a != a) | (b != b)); /* NOLINT(misc-redundant-expression) */
#else
    return (vi32)(a | b) & 0;
#endif
}

/* The best of `best` and the keys of a run that is at least a vector long. */
CPU_INLINE T OF_T(best_of)(T best, const T *x, int64_t count, T flip)
{
    VT even = OF_T(load_keys)(x + count - LANES, flip);
    VT odd = OF_T(load_keys)(x + cpu_max(count - 2 * LANES, 0), flip);
    vi32 nan = OF_T(unordered)(even, odd);
    for (int64_t i = 0; i + 2 * LANES < count; i += 2 * LANES) {
        const VT a = OF_T(load_keys)(x + i, flip);
        const VT b = OF_T(load_keys)(x + i + LANES, flip);
        even = VECTOR_MAX(even, a);
        odd = VECTOR_MAX(odd, b);
        nan |= OF_T(unordered)(a, b);
    }
#if IS_FLOAT
    if (vi32_any(nan)) {
        return (T)NAN;
    }
#endif
    even = VECTOR_MAX(even, odd);
    if (vi32_first_byte((vi32)(even > best)) < VECTOR_BYTES) {
        for (int64_t lane = 0; lane < LANES; lane++) {
            best = even[lane] > best ? even[lane] : best;
        }
    }
    return best;
}

/* Such a run holds `key`, which may be NaN. */
CPU_INLINE int64_t OF_T(find)(T key, const T *x, int64_t count, T flip)
{
    const T element = KEY(key, flip);
    for (int64_t next = 0; next < count; next += LANES) {
        const int64_t i = cpu_min(next, count - LANES);
        const VT some = (VT)vf32_load((const float *)(x + i));
        const vi32 found = IS_NAN(key) ? OF_T(unordered)(some, some) : (vi32)(some == element);
        const int64_t byte = vi32_first_byte(found);
        if (byte < VECTOR_BYTES) {
            return i + byte / (int64_t)sizeof(T);
        }
    }
    return 0;
}

/* A run is searched only if it holds a new best, and it is still in the cache then. */
static void OF_T(along)(const reduce_state *state, const reduce_block *block)
{
    const T flip = OF_T(flip_for)(state->call);
    const bool indexed = reduce_gives_index(state->call->op);
    for (int64_t lane = 0; lane < block->lanes; lane++) {
        const T *x = (const T *)block->data + lane * block->pitch;
        int64_t *index = (int64_t *)state->extras + lane;
        T best = ((T *)state->values)[lane];
        int64_t i = 0;
        for (int64_t count = 0; block->steps - i >= LANES; i += count) {
            count = block->steps - i < 160 * LANES ? block->steps - i : 128 * LANES;
            const T key = OF_T(best_of)(best, x + i, count, flip);
            if (OF_T(beats)(key, best)) {
                best = key;
                *index = indexed ? block->first + i + OF_T(find)(key, x + i, count, flip) : 0;
            }
        }
        for (; i < block->steps; i++) {
            if (OF_T(beats)(KEY(x[i], flip), best)) {
                best = KEY(x[i], flip);
                *index = block->first + i;
            }
        }
        ((T *)state->values)[lane] = best;
    }
}

static void OF_T(keep_values)(T *restrict best, const T *x, int64_t lanes, T flip)
{
    for (int64_t lane = 0; lane < lanes; lane++) {
        const T key = KEY(x[lane], flip);
        best[lane] = (key > best[lane]) | IS_NAN(key) ? key : best[lane];
    }
}

static void OF_T(keep_indices)(T *restrict best, int64_t *restrict indices, const T *x,
                               int64_t lanes, T flip, int64_t step)
{
    for (int64_t lane = 0; lane < lanes; lane++) {
        const T key = KEY(x[lane], flip);
        const T old = best[lane];
        const int64_t wins = -(int64_t)OF_T(beats)(key, old);
        best[lane] = (key > old) | IS_NAN(key) ? key : old;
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
#undef VECTOR_KEY
#undef VECTOR_MAX
