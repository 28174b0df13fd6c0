/* Cutting work into parts for the threads. */
#ifndef CPU_PARTS_OF_WORK_H
#define CPU_PARTS_OF_WORK_H

#include <stdint.h>

/* Where part number `index` starts, when `count` things are cut into `parts` that are about equal.
 */
static inline int64_t part_start(int64_t count, int64_t parts, int64_t index)
{
    return count / parts * index + count % parts * index / parts;
}

/* The fewest parts to cut each of `count` jobs into, so that all threads have as many. */
static inline int64_t parts_for_threads(int64_t count, int64_t threads)
{
    int64_t parts = 1;
    while (count * parts % threads != 0 && count * parts < 8 * threads) {
        parts++;
    }
    return parts;
}

/* The parts of each of `others` jobs: `least`, or a few more, up to `most`, if that gives each
 * thread as many. */
static inline int64_t parts_evened(int64_t least, int64_t most, int64_t others, int64_t threads)
{
    const int64_t more = (least * others + threads - 1) / threads * threads / others;
    return more <= most && 2 * more <= 3 * least ? more : least;
}

#endif
