#include "plan.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

fault_plan *plan;

bool plan_map(void)
{
    const char *path = getenv(PLAN_VARIABLE);
    int file = path && !plan ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file >= 0) {
        void *start = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        plan = start == MAP_FAILED ? NULL : start;
        close(file);
    }
    return plan != NULL;
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *frame, void *unused)
{
    (void)unused;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is only printed */
    plan->frames[plan->frame_count++] = (void *)_Unwind_GetIP(frame);
    return plan->frame_count < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

bool plan_refuses(fault_kind kind, const char *site)
{
    if (!plan || plan->kind != kind || (kind != PLUGIN_CALL && plan->shields)) {
        return false;
    }
    bool is_in_program = getpid() == plan->program;
    if (is_in_program && !pthread_equal(pthread_self(), plan->thread)) {
        return false;
    }
    long spared = plan->spared--;
    if (spared == 0) {
        snprintf(plan->site, sizeof plan->site, "%s", site);
        if (is_in_program) {
            _Unwind_Backtrace(note_frame, NULL); /* unlike backtrace, it never allocates */
        }
    }
    return spared == 0 || (spared < 0 && plan->lasts);
}
