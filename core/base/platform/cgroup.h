/* The limits that control groups, v1 or v2, set on this process. Each is the tightest on its own
 * group or on any above it. The paths are CGROUP_FILES, except in tests. */
#ifndef CORE_CGROUP_H
#define CORE_CGROUP_H

#include <stdint.h>

#define CGROUP_FILES "/proc/self/cgroup", "/proc/self/mountinfo"

/* In CPUs, rounded up; INT32_MAX if there is none. */
int32_t cgroup_quota(const char *cgroup_path, const char *mountinfo_path);

/* In bytes; INT64_MAX, or in v1 a little less, if there is none. */
int64_t cgroup_memory(const char *cgroup_path, const char *mountinfo_path);

#endif
