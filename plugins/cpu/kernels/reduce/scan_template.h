/* The loops that scan values of type T with COMBINE: NAME_along and NAME_across. Included once for
 * each, by scan.c. */
#define NAMED(part) CPU_JOIN(NAME, part)

static void NAMED(along)(void *restrict tile, void *restrict carry, int64_t lanes, int64_t steps)
{
    for (int64_t lane = 0; lane < lanes; lane++) {
        T value = ((T *)carry)[lane];
        for (int64_t i = lane * steps; i < (lane + 1) * steps; i++) {
            ((T *)tile)[i] = value = COMBINE(value, ((T *)tile)[i]);
        }
        ((T *)carry)[lane] = value;
    }
}

static void NAMED(across)(void *restrict tile, void *restrict carry, int64_t lanes, int64_t steps)
{
    for (int64_t row = 0; row < steps * lanes; row += lanes) {
        for (int64_t lane = 0; lane < lanes; lane++) {
            const T value = COMBINE(((T *)carry)[lane], ((T *)tile)[row + lane]);
            ((T *)tile)[row + lane] = ((T *)carry)[lane] = value;
        }
    }
}

#undef NAME
#undef T
#undef COMBINE
