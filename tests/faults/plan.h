/* Says which call is to fail, and counts the plugins' objects. It lies in a file that the test, the
 * plugins of faulty.c and an isolated backend's helper process all map. */
#ifndef TESTS_FAULTS_PLAN_H
#define TESTS_FAULTS_PLAN_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>
#include <tenon/status.h>

/* The variable that names the file. */
#define PLAN_VARIABLE "FAULT_PLAN"
#define PLANNED_FAILURE "a planned failure"

enum { MOST_FRAMES = 24 };

typedef enum fault_kind {
    NO_FAULT,
    PROGRAM_ALLOCATION, /* by the plan's thread */
    HELPER_ALLOCATION,
    PLUGIN_CALL /* by the plan's thread, or in a helper */
} fault_kind;

typedef enum plugin_object {
    INSTANCES,
    DEVICES,
    STREAMS,
    BUFFERS,
    GROUPS,
    CAPTURES,
    EVENTS,
    PINNED_BUFFERS,
    MEMBERSHIPS,
    OBJECT_KINDS
} plugin_object;

typedef struct fault_plan {
    pid_t program;
    pthread_t thread;
    _Atomic fault_kind kind;
    atomic_long spared; /* how many more calls of that kind succeed; below 0 once one has failed */
    bool lasts;         /* all the later ones fail too */
    tn_status status;   /* of a plugin's call */
    atomic_int shields; /* while there is one, no allocation fails */
    char site[24];      /* of the first failure: "malloc", or the name of the plugin's function */
    void *frames[MOST_FRAMES]; /* its stack, if it was in the program */
    int frame_count;
    atomic_long alive[OBJECT_KINDS];
} fault_plan;

/* NULL until plan_map has succeeded. */
extern fault_plan *plan;

bool plan_map(void);

/* Counts one call, and tells whether it must fail. */
bool plan_refuses(fault_kind kind, const char *site);

#endif
