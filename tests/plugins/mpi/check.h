/* What the programs that run as ranks share. */
#ifndef TESTS_MPI_CHECK_H
#define TESTS_MPI_CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <tenon/tenon.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

static inline void check(bool holds, const char *text, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s is false; the last error: %s\n", line, text, tn_last_error());
        exit(1);
    }
}

static inline tn_launch_info launch_info(void)
{
    tn_launch_info launch = {.size = sizeof launch};
    CHECK(tn_launch_describe(&launch) == TN_OK && launch.launched);
    return launch;
}

#endif
