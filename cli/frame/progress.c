#include "frame/progress.h"
#include "frame/clock.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static double next_time;
static bool on_terminal, drawn;

void progress_show(int64_t done, int64_t total, const char *doing)
{
    double now = seconds_now();
    if (now < next_time) {
        return;
    }
    bool first = next_time == 0;
    on_terminal = isatty(STDERR_FILENO);
    next_time = now + (on_terminal ? 0.1 : 5);
    if (on_terminal || !first) {
        fflush(stdout);
        fprintf(stderr, "%s%3d%% %.70s%s", on_terminal ? "\r\033[K" : "", (int)(100 * done / total),
                doing, on_terminal ? "" : "\n");
        drawn = on_terminal;
    }
}

void progress_clear(void)
{
    if (drawn) {
        fputs("\r\033[K", stderr);
        drawn = false;
    }
}
