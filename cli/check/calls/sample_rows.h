/* Short names for the tables of samples and forms. */
#ifndef CLI_CHECK_SAMPLE_ROWS_H
#define CLI_CHECK_SAMPLE_ROWS_H

#include "check/calls/samples.h"

#define IN(family) ((uint64_t)1 << TN_FAMILY_##family)
#define PAIRWISE (IN(MAP) | IN(TEST))
#define ELEMENTWISE (PAIRWISE | IN(WHERE))
#define FOLDS (IN(REDUCE) | IN(ARG_REDUCE))
#define MAIN (SAMPLE_LAYOUTS | SAMPLE_STRESS)
#define LARGE_ONCE (SAMPLE_LARGE | SAMPLE_ONE_DTYPE)
#define Q SAMPLE_QUANTIZED
#define F32_ONLY TN_DTYPE_BIT(TN_F32)

#endif
