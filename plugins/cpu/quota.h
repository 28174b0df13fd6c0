/* How many CPUs this process may keep busy. */
#ifndef CPU_QUOTA_H
#define CPU_QUOTA_H

#include <stdint.h>

/* The smaller of the affinity mask's size and the cgroup quota; at least 1. */
int32_t cpu_usable_count(void);

/* The tightest cgroup v1 or v2 quota on the process or on any group above it, in CPUs and rounded
 * up; INT32_MAX if there is none. The paths are those of /proc/self/{cgroup,mountinfo}. */
int32_t cpu_cgroup_quota(const char *cgroup_path, const char *mountinfo_path);

#endif
