/* The helper program: it runs one isolated backend, for the proxy that started it. */
#include "isolate/helper/calls.h"
#include "isolate/helper/files.h"
#include "isolate/helper/groups.h"
#include "isolate/helper/memory.h"
#include "isolate/helper/process.h"
#include "isolate/helper/steps.h"

#include <stdio.h>

static tn_status (*const for_the_backend[REQUEST_KIND_COUNT])(task *) = {
    [REQUEST_LOAD] = serve_load,
    [REQUEST_OPEN] = serve_open,
    [REQUEST_AT_EXIT] = serve_at_exit,
    [REQUEST_RELEASE] = serve_release,
    [REQUEST_EXIT] = serve_release,
    [REQUEST_INFER] = serve_infer,
    [REQUEST_LEAVE_FILE] = serve_leave_file,
};

static tn_status (*const for_a_device[REQUEST_KIND_COUNT])(task *, tn_device *) = {
    [REQUEST_ALLOCATE] = serve_allocate,
    [REQUEST_MAP_FILE] = serve_map_file,
    [REQUEST_FREE] = serve_free,
    [REQUEST_FORGET] = serve_forget,
    [REQUEST_UPLOAD] = serve_transfer,
    [REQUEST_DOWNLOAD] = serve_transfer,
    [REQUEST_COPY] = serve_copy,
    [REQUEST_SYNC] = serve_sync,
    [REQUEST_TRIM] = serve_trim,
    [REQUEST_LIMITS] = serve_limits,
    [REQUEST_STATS] = serve_stats,
    [REQUEST_CALL] = serve_call,
    [REQUEST_CLAIM] = serve_claim,
    [REQUEST_COMPILE] = serve_compile,
    [REQUEST_DROP_GROUP] = serve_drop_group,
    [REQUEST_KEEP_STEPS] = serve_keep_steps,
    [REQUEST_RUN_STEPS] = serve_run_steps,
    [REQUEST_CAPTURE] = serve_capture,
    [REQUEST_REPLAY] = serve_replay,
    [REQUEST_DROP_STEPS] = serve_drop_steps,
};

static tn_status serve(task *asked)
{
    request_kind kind = asked->header.kind;
    if (asked->words.failed) {
        return out_of_memory();
    }
    if (for_the_backend[kind]) {
        return for_the_backend[kind](asked);
    }
    tn_device *device = served_device(asked->header.device);
    if (!device || !for_a_device[kind]) {
        give_up();
    }
    return for_a_device[kind](asked, device);
}

int main(void)
{
    if (!process_set_up()) {
        fprintf(stderr, HELPER_FILE ": Tenon starts this program for each backend that the key "
                                    "`isolate` names. It is of no use by itself.\n");
        return 2;
    }
    for (;;) {
        task asked;
        inbox_take(&asked);
        inbox_finish(&asked, serve(&asked));
    }
}
