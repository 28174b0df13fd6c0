/* A helper that lives in this process, and answers the real proxy. It takes the place of the four
 * calls of the C library by which the proxy starts a helper and hears from it. It computes nothing,
 * but its replies are well formed except where the input tells it to lie. */
#ifndef TESTS_FUZZ_LYING_HELPER_H
#define TESTS_FUZZ_LYING_HELPER_H

#include "harness.h"

/* Takes the lies of the next helper that is started. Gives whether there are any. */
bool helper_prepare(choices input);

/* After the runtime has ended. */
void helper_finish(void);

#endif
