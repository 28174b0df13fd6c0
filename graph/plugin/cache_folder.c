#include "graph/plugin/cache_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXTENSION ".group"

enum { KEY_DIGITS = 32, MOST_NAME_BYTES = KEY_DIGITS + sizeof EXTENSION ".XXXXXX" };
enum { MOST_FILES = 16384 };

/* Trimming frees this part of the limit, so that the folder is not listed for every new file. */
enum { SLACK_DIVISOR = 8 };

bool cache_folder_path(const char *folder, digest key, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 EXTENSION, folder, key.high,
                    key.low) < PATH_MAX;
}

int64_t cache_folder_cost(int64_t file_bytes, int64_t limit)
{
    return file_bytes > limit / MOST_FILES ? file_bytes : limit / MOST_FILES;
}

typedef struct listed_file {
    struct timespec used;
    int64_t cost;
    char name[MOST_NAME_BYTES];
} listed_file;

typedef struct listing {
    listed_file *files;
    size_t count, capacity;
    int64_t cost;
} listing;

/* Drafts count too, since a process that was killed leaves its own behind. */
static bool is_ours(const char *name)
{
    if (strspn(name, "0123456789abcdef") != KEY_DIGITS ||
        strncmp(name + KEY_DIGITS, EXTENSION, strlen(EXTENSION)) != 0) {
        return false;
    }
    const char *rest = name + KEY_DIGITS + strlen(EXTENSION);
    return !*rest || (*rest == '.' && strlen(name) + 1 == MOST_NAME_BYTES);
}

static bool make_room(listing *self)
{
    if (self->count == self->capacity) {
        size_t capacity = self->capacity ? 2 * self->capacity : 64;
        listed_file *files = realloc(self->files, capacity * sizeof *files);
        if (!files) {
            return false;
        }
        self->files = files;
        self->capacity = capacity;
    }
    return true;
}

static listing list_files(DIR *folder, int64_t limit)
{
    listing all = {0};
    struct stat status;
    for (const struct dirent *entry = NULL; (entry = readdir(folder)) && make_room(&all);) {
        if (is_ours(entry->d_name) &&
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode)) {
            listed_file *file = &all.files[all.count++];
            file->used = status.st_mtim;
            file->cost = cache_folder_cost(status.st_size, limit);
            memcpy(file->name, entry->d_name, strlen(entry->d_name) + 1);
            all.cost = file->cost < INT64_MAX - all.cost ? all.cost + file->cost : INT64_MAX;
        }
    }
    return all;
}

static int by_last_use(const void *left, const void *right)
{
    const struct timespec *a = &((const listed_file *)left)->used;
    const struct timespec *b = &((const listed_file *)right)->used;
    if (a->tv_sec != b->tv_sec) {
        return a->tv_sec < b->tv_sec ? -1 : 1;
    }
    return (a->tv_nsec > b->tv_nsec) - (a->tv_nsec < b->tv_nsec);
}

int64_t cache_folder_trim(const char *folder, int64_t limit)
{
    DIR *open_folder = opendir(folder);
    if (!open_folder) {
        return 0;
    }
    int64_t slack = limit / SLACK_DIVISOR;
    listing all = list_files(open_folder, limit);
    if (all.files && all.cost > limit) {
        qsort(all.files, all.count, sizeof *all.files, by_last_use);
        /* The newest file may take the slack, if it fits the limit. */
        for (size_t i = 0; i < all.count && all.cost > limit - (i + 1 < all.count) * slack; i++) {
            unlinkat(dirfd(open_folder), all.files[i].name, 0);
            all.cost -= all.files[i].cost;
        }
    }
    free(all.files);
    closedir(open_folder);
    /* Other processes write too, so it never promises more than the slack. */
    return limit - all.cost < slack ? limit - all.cost : slack;
}
