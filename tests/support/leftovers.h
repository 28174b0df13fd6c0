/* What a process still holds of the system's, by which a test finds a leak. */
#ifndef TESTS_LEFTOVERS_H
#define TESTS_LEFTOVERS_H

#include <stdbool.h>
#include <sys/types.h>

/* Whether this process has no child at all, not even a zombie. */
bool is_childless(void);

int count_descriptors(pid_t process);

/* This process's mappings of files and of shared memory, without those of libraries. */
int count_mapped_files(void);

#endif
