#include "console.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

bool console_count(const char *program, const char *flag, const char *text, int64_t *count)
{
    char *end = NULL;
    errno = 0;
    *count = strtoimax(text, &end, 10);
    if (errno != 0 || *end != '\0' || *count < 1) {
        fprintf(stderr, "%s: %s: expected a whole number of 1 or more, got '%s'\n", program, flag,
                text);
        return false;
    }
    return true;
}

double console_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void console_progress(const char *what, int64_t done, int64_t total)
{
    if (!isatty(STDERR_FILENO)) {
        return;
    }
    fputs("\r\033[K", stderr);
    if (done < total) {
        fprintf(stderr, "%s: %" PRId64 " of %" PRId64, what, done, total);
    }
}
