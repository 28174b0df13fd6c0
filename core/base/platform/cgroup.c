#include "base/platform/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNLIMITED INT64_MAX

typedef struct controller {
    const char *name;
    int64_t (*limit_in)(const char *folder, bool v2); /* the limit on one group */
    /* Optional, for v1: the limit on a group and all those above it, or 0 if it is not stated. */
    int64_t (*whole_limit_in)(const char *folder);
} controller;

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Whether a list with commas holds `name`. */
static bool lists(const char *list, const char *name)
{
    const size_t length = strlen(name);
    for (const char *at = strstr(list, name); at; at = strstr(at + 1, name)) {
        if ((at == list || at[-1] == ',') && (at[length] == '\0' || at[length] == ',')) {
            return true;
        }
    }
    return false;
}

/* Word number `index` of a file's first line that starts with `prefix`. It is 0 if it is absent or
 * no number, as "max" is. */
static int64_t read_number(const char *folder, const char *name, const char *prefix, int index)
{
    char path[PATH_MAX];
    char text[128] = "";
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path) {
        return 0;
    }
    FILE *file = fopen(path, "re");
    if (!file) {
        return 0;
    }
    const char *word = NULL;
    do {
        word = fgets(text, sizeof text, file);
    } while (word && strncmp(word, prefix, strlen(prefix)) != 0);
    fclose(file);
    if (word && index > 0) {
        word = strchr(word, ' ');
    }
    return word ? strtoll(word, NULL, 10) : 0;
}

static int64_t quota_in(const char *folder, bool v2)
{
    const int64_t quota = read_number(folder, v2 ? "cpu.max" : "cpu.cfs_quota_us", "", 0);
    if (quota <= 0) {
        return UNLIMITED;
    }
    const int64_t period = read_number(folder, v2 ? "cpu.max" : "cpu.cfs_period_us", "", v2);
    return period > 0 ? (quota - 1) / period + 1 : UNLIMITED;
}

static int64_t as_limit(int64_t number)
{
    return number > 0 ? number : UNLIMITED;
}

static int64_t memory_in(const char *folder, bool v2)
{
    return as_limit(read_number(folder, v2 ? "memory.max" : "memory.limit_in_bytes", "", 0));
}

/* This covers the groups that a container's mount hides, too. */
static int64_t whole_memory_in(const char *folder)
{
    return read_number(folder, "memory.stat", "hierarchical_memory_limit ", 1);
}

/* `root` is the group that is mounted at `mount`: in a container, often the process's own. */
static int64_t tree_limit(const controller *of, const char *mount, const char *root,
                          const char *group, bool v2)
{
    size_t shared = strcmp(root, "/") == 0 ? 0 : strlen(root);
    bool inside = strncmp(group, root, shared) == 0 && (!group[shared] || group[shared] == '/');
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s", mount, inside ? group + shared : "");
    int64_t limit = !v2 && of->whole_limit_in ? of->whole_limit_in(folder) : 0;
    if (limit > 0) {
        return limit;
    }
    limit = UNLIMITED;
    for (char *end = folder + strlen(folder); end && (size_t)(end - folder) >= strlen(mount);
         end = strrchr(folder, '/')) {
        *end = '\0';
        limit = smaller(limit, of->limit_in(folder, v2));
    }
    return limit;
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

static int64_t group_limit(const controller *of, const char *mountinfo_path, const char *group,
                           bool v2)
{
    FILE *file = fopen(mountinfo_path, "re");
    if (!file) {
        return UNLIMITED;
    }
    int64_t limit = UNLIMITED;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        char *place[6];  /* id, parent, device, root, mount point, the rest */
        char *system[3]; /* type, source, options */
        char *dash = strstr(line, " - ");
        if (!dash || !split(dash + 3, " ", system, 3) || !split(line, " ", place, 6)) {
            continue;
        }
        if (strcmp(system[0], v2 ? "cgroup2" : "cgroup") == 0 &&
            (v2 || lists(system[2], of->name))) {
            limit =
                smaller(limit, tree_limit(of, unescape(place[4]), unescape(place[3]), group, v2));
        }
    }
    free(line);
    fclose(file);
    return limit;
}

static int64_t process_limit(const controller *of, const char *cgroup_path,
                             const char *mountinfo_path)
{
    FILE *file = fopen(cgroup_path, "re");
    if (!file) {
        return UNLIMITED;
    }
    int64_t limit = UNLIMITED;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        char *fields[3]; /* id, controllers (none in v2), group */
        if (split(line, ":", fields, 3) && (!*fields[1] || lists(fields[1], of->name))) {
            const bool v2 = !*fields[1];
            limit = smaller(limit, group_limit(of, mountinfo_path, fields[2], v2));
            if (!v2) {
                break; /* a controller that v1 has is in no other hierarchy */
            }
        }
    }
    free(line);
    fclose(file);
    return limit;
}

int32_t cgroup_quota(const char *cgroup_path, const char *mountinfo_path)
{
    static const controller cpu = {"cpu", quota_in, NULL};
    return (int32_t)smaller(process_limit(&cpu, cgroup_path, mountinfo_path), INT32_MAX);
}

int64_t cgroup_memory(const char *cgroup_path, const char *mountinfo_path)
{
    static const controller memory = {"memory", memory_in, whole_memory_in};
    return process_limit(&memory, cgroup_path, mountinfo_path);
}
