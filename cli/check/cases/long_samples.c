#include "check/calls/sample_rows.h"
#include "check/cases/long_cases.h"

#define HUGE_ONCE (LARGE_ONCE | SAMPLE_HUGE)
#define BYTES .flags = SAMPLE_LARGE | SAMPLE_HUGE, .dtypes = TN_DTYPE_BIT(TN_I8)
#define TWO_TO(power) ((int64_t)1 << (power))
#define MAPS (PAIRWISE | IN(CAST) | IN(COPY))

/* A grid has at most 65,535 blocks on two of its axes, and a block 256 or 1,024 threads. A float
 * counts up to 2^24. The huge samples pass 2^32 bytes, and 2^31 and 2^32 elements. */
/* clang-format off */
const long_sample long_samples[] = {
    {{MAPS, "past-16m", "*65539", NULL, 1, LARGE_ONCE | SAMPLE_ALIASED,
      .only = "mul relu exp lt cast assign"}, TWO_TO(24)},
    {{MAPS, "past-64m", "*65539", NULL, 1, LARGE_ONCE | SAMPLE_ALIASED, .only = "add"}, TWO_TO(26)},
    {{IN(REDUCE), "million-rows", "*16411x2", "axes=1", 2, LARGE_ONCE, .only = "sum max"}, TWO_TO(23)},
    {{IN(ALONG), "million-rows", "*16411x2", NULL, 2, LARGE_ONCE, .only = "softmax"}, TWO_TO(22)},
    {{IN(NORM), "million-rows", "*16411x4 4 4", NULL, 4, LARGE_ONCE}, TWO_TO(22)},
    {{IN(MATMUL), "million-rows", "*16411x2 2x2", NULL, 2, LARGE_ONCE}, TWO_TO(24)},
    {{IN(LINEAR), "million-rows", "*16411x2 2x2 2", NULL, 2, LARGE_ONCE}, TWO_TO(23)},
    {{IN(TAKE), "past-16m", "7x64 *1031", NULL, 1, LARGE_ONCE, .only = "take"}, TWO_TO(24)},
    {{FOLDS | IN(TAKE), "needle", .flags = LARGE_ONCE, .only = "sum max argmax argmin take"},
     TWO_TO(24)},

    {{MAPS, "past-4-gib", "*262147", NULL, 1, HUGE_ONCE | SAMPLE_ALIASED,
      .only = "add relu cast assign"}, TWO_TO(30)},
    {{MAPS, "past-2g", "*262147", NULL, 1, HUGE_ONCE | SAMPLE_ALIASED,
      .only = "add mul relu exp lt cast assign"}, TWO_TO(31)},
    {{MAPS, "past-2g-bytes", "*262147", .flags = SAMPLE_LARGE | SAMPLE_HUGE | SAMPLE_ALIASED,
      .dtypes = TN_DTYPE_BIT(TN_I8), .only = "add relu lt assign"}, TWO_TO(31)},
    {{MAPS, "past-4g", "*262147", .flags = SAMPLE_LARGE | SAMPLE_HUGE | SAMPLE_ALIASED,
      .dtypes = TN_DTYPE_BIT(TN_I8), .only = "add assign"}, TWO_TO(32)},
    {{IN(REDUCE), "past-2g", "*257x1024", "axes=1", 1024, HUGE_ONCE, .only = "sum max"}, TWO_TO(31)},
    {{IN(ARG_REDUCE), "past-2g", "*257x1024", NULL, 1024, HUGE_ONCE, .only = "argmax"}, TWO_TO(31)},
    {{IN(ALONG), "past-4-gib", "*257x1024", NULL, 1024, HUGE_ONCE, .only = "softmax"}, TWO_TO(30)},
    {{IN(ALONG), "past-2g", "*257x1024", NULL, 1024, HUGE_ONCE, .only = "softmax cumsum"}, TWO_TO(31)},
    {{IN(NORM), "past-2g", "*257x1024 1024 1024", NULL, 1024, HUGE_ONCE}, TWO_TO(31)},
    {{IN(MATMUL), "output-past-2g", "*257x2 2x1024", NULL, 2, HUGE_ONCE}, TWO_TO(31)},
    {{IN(MATMUL), "batch-past-2g", "*5x256x256 *5x256x1", NULL, 256, HUGE_ONCE}, TWO_TO(31)},
    {{IN(LINEAR), "output-past-2g", "*257x2 1024x2 1024", NULL, 3, HUGE_ONCE}, TWO_TO(31)},
    {{IN(LINEAR), "input-past-2g", "*257x1024 1x1024", NULL, 1024, HUGE_ONCE}, TWO_TO(31)},
    {{IN(TAKE), "output-past-2g", "7x1024 *257", NULL, 1, HUGE_ONCE, .only = "take"}, TWO_TO(31)},
    {{IN(CONV), "output-past-2g", "*3x1x32x32 64x1x1x1 64", NULL, 2, HUGE_ONCE}, TWO_TO(31)},
    {{IN(POOL), "input-past-2g", "*3x16x64x64", "kernel=8", 64, HUGE_ONCE}, TWO_TO(31)},
    {{IN(MATMUL), "gigaflops", "*1024x1024 1024x1024", NULL, 1024, HUGE_ONCE}, TWO_TO(20)},
    {{FOLDS | IN(TAKE), "needle-past-2g", .flags = HUGE_ONCE, .only = "sum max argmax take"},
     TWO_TO(31)},
    {{FOLDS | IN(TAKE), "needle-past-4g", BYTES, .only = "sum max argmax take"}, TWO_TO(32)},
    {{0}},
};
/* clang-format on */
