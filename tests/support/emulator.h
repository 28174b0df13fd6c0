/* For tests that a cross build runs under qemu, which is slow and is not quite Linux. */
#ifndef TESTS_EMULATOR_H
#define TESTS_EMULATOR_H

#include "support/expect.h"

#ifndef IS_EMULATED
#define IS_EMULATED 0
#endif

/* Ends the test. `./dev cross` lists each one that ended so, with the reason. */
#define skip_if_emulated(reason)                                                                   \
    do {                                                                                           \
        if (IS_EMULATED) {                                                                         \
            print_message("Left out: %s: %s\n", __func__, reason);                                 \
            skip();                                                                                \
        }                                                                                          \
    } while (0)

#endif
