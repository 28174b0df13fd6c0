#include "quota.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_CPUS = 8192 };

static int32_t smaller(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

static bool lists_cpu(const char *list)
{
    for (const char *at = strstr(list, "cpu"); at; at = strstr(at + 1, "cpu")) {
        if ((at == list || at[-1] == ',') && (at[3] == '\0' || at[3] == ',')) {
            return true;
        }
    }
    return false;
}

/* Word number `index` of a file's first line. It is 0 if it is absent or no number, as "max" is. */
static long long read_number(const char *folder, const char *name, int index)
{
    char path[PATH_MAX];
    char text[64] = "";
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path) {
        return 0;
    }
    FILE *file = fopen(path, "re");
    if (!file) {
        return 0;
    }
    const char *word = fgets(text, sizeof text, file);
    fclose(file);
    if (word && index > 0) {
        word = strchr(word, ' ');
    }
    return word ? strtoll(word, NULL, 10) : 0;
}

static int32_t folder_quota(const char *folder, bool v2)
{
    long long quota = read_number(folder, v2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (quota <= 0) {
        return INT32_MAX;
    }
    long long period = read_number(folder, v2 ? "cpu.max" : "cpu.cfs_period_us", v2);
    if (period <= 0 || quota / period >= INT32_MAX) {
        return INT32_MAX;
    }
    return (int32_t)((quota - 1) / period + 1);
}

/* `root` is the group that is mounted at `mount`: in a container, often the process's own. */
static int32_t tree_quota(const char *mount, const char *root, const char *group, bool v2)
{
    size_t shared = strcmp(root, "/") == 0 ? 0 : strlen(root);
    bool inside = strncmp(group, root, shared) == 0 && (!group[shared] || group[shared] == '/');
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s", mount, inside ? group + shared : "");
    int32_t quota = INT32_MAX;
    for (char *end = folder + strlen(folder); end && (size_t)(end - folder) >= strlen(mount);
         end = strrchr(folder, '/')) {
        *end = '\0';
        quota = smaller(quota, folder_quota(folder, v2));
    }
    return quota;
}

/* mountinfo writes a space as \040. */
static char *unescape(char *text)
{
    char *to = text;
    for (const char *from = text; *from; to++) {
        if (from[0] == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
            from += 4;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
    return text;
}

/* Cuts `text` into exactly `count` fields, the last of which is the rest of the line. */
static bool split(char *text, const char *separator, char **fields, int count)
{
    text[strcspn(text, "\n")] = '\0';
    for (int i = 0; i < count - 1; i++) {
        fields[i] = strsep(&text, separator);
    }
    fields[count - 1] = text;
    return text != NULL;
}

static int32_t group_quota(const char *mountinfo_path, const char *group, bool v2)
{
    FILE *file = fopen(mountinfo_path, "re");
    if (!file) {
        return INT32_MAX;
    }
    int32_t quota = INT32_MAX;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        char *place[6];  /* id, parent, device, root, mount point, the rest */
        char *system[3]; /* type, source, options */
        char *dash = strstr(line, " - ");
        if (!dash || !split(dash + 3, " ", system, 3) || !split(line, " ", place, 6)) {
            continue;
        }
        if (strcmp(system[0], v2 ? "cgroup2" : "cgroup") == 0 && (v2 || lists_cpu(system[2]))) {
            quota = smaller(quota, tree_quota(unescape(place[4]), unescape(place[3]), group, v2));
        }
    }
    free(line);
    fclose(file);
    return quota;
}

int32_t cpu_cgroup_quota(const char *cgroup_path, const char *mountinfo_path)
{
    FILE *file = fopen(cgroup_path, "re");
    if (!file) {
        return INT32_MAX;
    }
    int32_t quota = INT32_MAX;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        char *fields[3]; /* id, controllers (none in v2), group */
        if (split(line, ":", fields, 3) && (!*fields[1] || lists_cpu(fields[1]))) {
            quota = smaller(quota, group_quota(mountinfo_path, fields[2], !*fields[1]));
        }
    }
    free(line);
    fclose(file);
    return quota;
}

int32_t cpu_usable_count(void)
{
    cpu_set_t mask[MOST_CPUS / CPU_SETSIZE];
    long count = sched_getaffinity(0, sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask)
                                                              : sysconf(_SC_NPROCESSORS_ONLN);
    if (count <= 1) {
        return 1;
    }
    return smaller((int32_t)count, cpu_cgroup_quota("/proc/self/cgroup", "/proc/self/mountinfo"));
}
