#include "isolate/proxy/last_words.h"
#include "base/compiler.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <tenon/backend.h>

static const char *stage_text(uint32_t stage)
{
    switch (stage) {
    case TN_STAGE_FIND:
        return "while it loaded the plugin's library and called tn_plugin_entry";
    case TN_STAGE_LINK:
        return "while it loaded the plugin's library and ran its constructors";
    case TN_STAGE_ENTRY:
    case TN_STAGE_TABLE:
        return "in the plugin's tn_plugin_entry";
    case TN_STAGE_CREATE:
        return "in the plugin's create";
    case TN_STAGE_LIST:
        return "in the plugin's list_devices";
    default:
        return "while it started";
    }
}

static const char *const request_texts[REQUEST_KIND_COUNT] = {
    [REQUEST_OPEN] = "while it opened a device",
    [REQUEST_AT_EXIT] = "in the plugin's at_exit",
    [REQUEST_RELEASE] = "while it closed the backend",
    [REQUEST_EXIT] = "while it exited",
    [REQUEST_ALLOCATE] = "in allocate",
    [REQUEST_FREE] = "in free",
    [REQUEST_UPLOAD] = "in an upload",
    [REQUEST_DOWNLOAD] = "in a download",
    [REQUEST_COPY] = "in a copy",
    [REQUEST_SYNC] = "in a sync",
    [REQUEST_TRIM] = "in a trim",
    [REQUEST_CLAIM] = "while it claimed groups",
    [REQUEST_DROP_GROUP] = "while it released a group",
    [REQUEST_DROP_STEPS] = "while it released a program",
};

/* These end in the op. */
static const char *const op_texts[REQUEST_KIND_COUNT] = {
    [REQUEST_CALL] = "while it ran",         [REQUEST_INFER] = "in the shape rule of",
    [REQUEST_COMPILE] = "while it compiled", [REQUEST_RUN_STEPS] = "while a program ran",
    [REQUEST_CAPTURE] = "while it captured", [REQUEST_REPLAY] = "while it replayed",
};

phrase describe_activity(const control *shared)
{
    char op[LABEL_BYTES];
    memcpy(op, shared->op, sizeof op);
    op[sizeof op - 1] = '\0';
    for (char *letter = op; *letter; letter++) {
        *letter = (char)(*letter >= ' ' && *letter <= '~' ? *letter : '?');
    }
    uint32_t request = shared->request;
    request = request < REQUEST_KIND_COUNT ? request : REQUEST_NONE;
    phrase out;
    if (request == REQUEST_LOAD || shared->calls == 0) {
        snprintf(out.text, sizeof out.text, "%s", stage_text(shared->load_stage));
    } else if (op_texts[request]) {
        snprintf(out.text, sizeof out.text, "%s %s", op_texts[request], op);
    } else { /* a device that queues its work fails later than the op that is to blame */
        snprintf(out.text, sizeof out.text, "%s%s%s",
                 request_texts[request] ? request_texts[request] : "between calls",
                 *op ? ", after " : "", op);
    }
    return out;
}

static const char *signal_name(uint32_t number)
{
#define NAMED(signal) [signal] = #signal
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
        NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGSYS)};
#undef NAMED
    return number < COUNT_OF(names) && names[number] ? names[number] : "a signal";
}

phrase describe_ending(uint32_t ending)
{
    phrase out = {"was killed or called _exit (the program's handling of SIGCHLD took its status)"};
    uint32_t number = ending & ENDING_NUMBER;
    if (ending - number == ENDED_BY_SIGNAL) {
        snprintf(out.text, sizeof out.text, "was killed by %s (signal %u, %s)", signal_name(number),
                 number, strsignal((int)number));
    } else if (ending - number == ENDED_BY_EXIT) {
        snprintf(out.text, sizeof out.text, "exited with code %u", number);
    }
    return out;
}
