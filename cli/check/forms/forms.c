#include "check/forms/forms.h"

#include "check/calls/sample_rows.h"

#define OF(letter) knob[(letter) - 'A']

static bool k_within_n(const int64_t *knob)
{
    return OF('K') <= OF('N');
}

/* The class that a call gets wrong on purpose is N, and must not be the ignored one. */
static bool ignores_another_class(const int64_t *knob)
{
    return OF('I') != OF('N');
}

static bool window_fits(const int64_t *knob)
{
    return OF('D') * (OF('Y') - 1) < OF('H') + 2 * OF('P') &&
           OF('E') * (OF('X') - 1) < OF('W') + 2 * OF('R');
}

static bool pool_fits(const int64_t *knob)
{
    return window_fits(knob) && 2 * OF('P') <= OF('Y') && 2 * OF('R') <= OF('X');
}

#define LIGHT INT64_C(40000)
#define MEDIUM INT64_C(150000)
#define HEAVY INT64_C(2000000)

#define MAPS (ELEMENTWISE | IN(CLIP) | IN(CAST))
#define LINES (FOLDS | IN(ALONG))
#define ALONG_1 "axes=1 axis=1 correction=C k=K descending=T largest=T"
#define LINE_KNOBS "O=* N=* C=0,1 K=2,1,5,16,50 T=false,true"
#define PICK_KNOBS "O=1,1,2,16 N=* K=* I=* T=false,true"
#define PICK_BASES                                                                                 \
    {                                                                                              \
        "O=2 N=7 K=4 I=3", "O=1 N=64 K=32 I=32"                                                    \
    }
#define ATTENDS "scale=A causal=T"
#define HEAD_KNOBS                                                                                 \
    "B=1,1,2,3 G=2,1,4 H=1,1,2,4 L=* S=* D=64,128,32,80,96,16,5,256 E=D,D,D,32,7 "                 \
    "U=1,1,GH A=none,1,0.05 T=false,true"
#define HEAD_BASES                                                                                 \
    {                                                                                              \
        "B=2 H=2 L=3 S=6 D=4 E=5", "L=16 S=32 D=32", "G=1 H=2 L=32 S=128"                          \
    }
#define WINDOW "stride=S,T padding=P,R dilation=D,E"
#define WINDOW_KNOBS                                                                               \
    "B=1,1,2,3 H=~ W=H,H,H,9,16 S=1,1,1,2,2,3,4 T=S,S,S,1,2 P=1,1,0,0,2,3 "                        \
    "R=P,P,P,0,1 D=1,1,1,1,2,3 E=D,D,D,1,2 X=Y,Y,Y,Y,1,3,2 "
#define COARSE_WINDOW "H=10 W=10 Y=3 X=3 S=5 T=5 P=0 R=0 E=1"
#define CONV_KNOBS WINDOW_KNOBS "Y=3,3,3,1,1,2,5,7 G=1,1,1,2,4 C=* F=*"
#define CONV_BASES                                                                                 \
    {                                                                                              \
        "B=2 C=2 F=3 H=6 W=7 X=3 T=1 R=1 E=1", "C=16 F=16 H=8", "C=32 F=32 H=8 P=0",               \
            "C=2 F=3 " COARSE_WINDOW                                                               \
    }
#define CONV_COUNTS "CYX", "BGFHW", "BGFHWCYX"
#define PRODUCT_BASES                                                                              \
    {                                                                                              \
        "M=5 K=7 N=6", "M=32 K=64 N=96", "M=16 K=256 N=256"                                        \
    }
#define BLOCK_KNOBS "M=1,1,1,2,3,4,8,16,33,64 K=* N=* Z=32,32,64,128,256,16"
#define BLOCK_BASES                                                                                \
    {                                                                                              \
        "M=2 K=70 N=3", "M=1 K=128 N=64"                                                           \
    }

/* clang-format off */
const form form_table[] = {
    {{MAPS, "", "AxN", "value=V alpha=P approximate=T min=L max=U"},
     "A=1,1,2,16 N=* V=3,2,5 P=0.01,0.2 T=false,true L=1,0 U=6,4", {"A=3 N=7", "A=16 N=32"},
     .budget = LIGHT},
    {{ELEMENTWISE, "broadcast-", "AxBxN PxRxS", .flags = SAMPLE_BINARY},
     "A=1,2,16 B=* N=* P=1,A R=1,B S=N,1", {"B=3 N=7"}, .budget = LIGHT, .only_drawn = true},
    {{IN(COPY), "", "AxRxN"}, "A=1,1,2,16 R=* N=*", {"A=2 R=3 N=7", "R=32 N=32"}, .budget = MEDIUM},
    {{IN(RANDOM) | IN(RANDOM_FROM), "", "s", "shape=N seed=S"}, "N=* S=7,8,4294967303",
     {"N=7", "N=512"}, .outputs = "N", .budget = LIGHT},
    {{IN(DROPOUT), "", "N s", "probability=P"}, "N=* P=0.5,0.1", {"N=7", "N=512"}, .budget = LIGHT},

    {{LINES, "rows-", "OxN", ALONG_1}, LINE_KNOBS, {"O=3 N=7", "O=16 N=64", "O=1 N=20480"}, "N",
     .budget = MEDIUM, .fits = k_within_n},
    {{LINES, "columns-", "OxNxI", ALONG_1}, LINE_KNOBS " I=*", {"O=2 N=5 I=3", "O=1 N=32 I=32"}, "N",
     .budget = MEDIUM, .fits = k_within_n},
    {{IN(NORM), "", "MxN N N", "eps=E"}, "M=* N=* E=1e-5,0.1,1e-6",
     {"M=3 N=7", "M=16 N=64", "M=8 N=2048"}, "N", .budget = 3 * MEDIUM},
    {{IN(LOSS), "", "MxN M", "ignore_index=I"}, "M=* N=* I=-100,1,2",
     {"M=9 N=5", "M=16 N=64", "M=8 N=2048"}, "N", .budget = MEDIUM, .fits = ignores_another_class},
    {{IN(TAKE), "", "OxNxI K OxKxI", "axis=1"}, PICK_KNOBS, PICK_BASES, NULL, "OKI", .budget = MEDIUM},
    {{IN(INDEX_ASSIGN), "", "OxNxI K OxKxI", "axis=1"}, PICK_KNOBS, PICK_BASES, .budget = MEDIUM,
     .fits = k_within_n},
    {{IN(GATHER), "", "OxNxI OxKxI", "axis=1 add=T", .dtypes = TN_DTYPES_NUMERIC}, PICK_KNOBS,
     PICK_BASES, .budget = MEDIUM, .fits = k_within_n},
    {{IN(NONZERO), "", "RxN"}, "R=* N=*", {"R=3 N=7", "R=16 N=64"}, "3", .budget = MEDIUM},
    {{IN(TRIANGLE), "", "BxRxN", "diagonal=D"}, "B=1,2,16 R=* N=* D=0,1,-1,17",
     {"B=2 R=5 N=7", "R=32 N=32"}, .budget = MEDIUM},

    {{IN(MATMUL), "", "BxMxK PxKxN"}, "B=1,1,1,2,3,8 P=B,B,1 M=* K=* N=*",
     {"B=2 M=5 K=7 N=6", "M=32 K=64 N=96", "M=16 K=256 N=256"}, "K", "BMN", "BMNK", HEAVY},
    {{IN(LINEAR), "", "MxK NxK N"}, "M=* K=* N=*", PRODUCT_BASES, "K", "MN", "MNK", HEAVY},
    {{IN(MATMUL_INT8), "", "MxK KxN U V"}, "M=* K=* N=* U=1,M V=N,1", PRODUCT_BASES, "K", "MN", "MNK",
     MEDIUM},
    {{IN(ATTENTION), "", "BxGHxLxD BxGxSxD BxGxSxE BxUxLxS", ATTENDS}, HEAD_KNOBS, HEAD_BASES, "S",
     "BGHLE", "4BGHLSD", HEAVY},
    {{IN(ATTENTION_UP_TO), "", "BxGHxLxD BxGxSxD BxGxSxE B BxUxLxS", ATTENDS}, HEAD_KNOBS, HEAD_BASES,
     "S", "BGHLE", "4BGHLSD", HEAVY / 2},
    {{IN(ROPE), "", "BxHxLxD L", "base=A rotary_size=R interleaved=T"},
     "B=1,2 H=2,1,8 L=* D=64,128,80,18 A=10000,500000 R=0,0,2,4 T=false,true", {"L=3 D=6", "L=16"},
     "30", .budget = MEDIUM},

    {{IN(CONV), "", "BxGCxHxW GFxCxYxX GF", WINDOW " groups=G"}, CONV_KNOBS, CONV_BASES, CONV_COUNTS,
     HEAVY, window_fits},
    {{IN(CONV), "depthwise-", "BxGxHxW GFx1xYxX GF", WINDOW " groups=G"},
     WINDOW_KNOBS "Y=3,3,5,7 G=* F=1,1,1,2", {"G=3 H=6", "G=16 H=8"}, "YX", "BGFHW", "BGFHWYX",
     2 * MEDIUM, window_fits},
    {{IN(CONV_INT8), "", "BxGCxHxW GFxCxYxX GF s GF", WINDOW " groups=G"}, CONV_KNOBS, CONV_BASES,
     CONV_COUNTS, MEDIUM, window_fits},
    {{IN(POOL), "", "BxCxHxW", "kernel=Y,X " WINDOW}, WINDOW_KNOBS "Y=3,3,2,2,5,7,H C=*",
     {"B=2 C=2 H=6 W=7 X=3 T=1 R=1 E=1", "C=16 H=8 S=2", NULL, "C=2 " COARSE_WINDOW}, "YX", NULL,
     "BCHWYX", 3 * MEDIUM, pool_fits},

    {{IN(QUANTIZE) | IN(DEQUANTIZE), "", "NxK", .flags = Q}, "N=* K=* Z=32,32,64,128,256,16",
     {"N=3 K=70", "N=16 K=128"}, .budget = LIGHT},
    {{IN(LINEAR), "", "MxK NxK N", .flags = Q}, BLOCK_KNOBS, BLOCK_BASES, "K", "MN", "MNK", MEDIUM},
    {{IN(MATMUL), "", "MxN NxK", .flags = Q}, BLOCK_KNOBS, BLOCK_BASES, "N", "MK", "MNK", MEDIUM},
    {{0}},
};
/* clang-format on */
