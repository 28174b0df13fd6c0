/* Loading a shared object, and saying why one does not load. Each function leaves in `*advice` a
 * literal that says what to do about its failure. No failure names the path. */
#ifndef CORE_PLATFORM_SHARED_OBJECT_H
#define CORE_PLATFORM_SHARED_OBJECT_H

#include <tenon/status.h>

/* TN_OK if an open file of that size is a whole shared object for this machine. dlopen maps one
 * that was cut short without a word, and the process dies of SIGBUS. */
tn_status shared_object_check(int file, uint64_t size, const char **advice);

/* A handle for dlsym, with every symbol resolved; NULL on failure. */
void *shared_object_load(const char *path, const char **advice);

/* The start of the build ID of the program or library that holds `code`, padded with zeros. It is
 * all zeros if its linker gave it none. */
void shared_object_build_id(const void *code, int64_t id[2]);

#endif
