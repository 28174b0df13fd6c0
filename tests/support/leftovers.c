#include "support/leftovers.h"
#include "support/expect.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

bool is_childless(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 && errno == ECHILD;
}

int count_descriptors(pid_t process)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", process);
    DIR *folder = opendir(path);
    require(folder);
    int count = 0;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        count += entry->d_name[0] != '.';
    }
    closedir(folder);
    return count;
}

int count_mapped_files(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    require(maps);
    int count = 0;
    for (char line[4096]; fgets(line, sizeof line, maps);) {
        count += strchr(line, '/') && !strstr(line, ".so");
    }
    fclose(maps);
    return count;
}
