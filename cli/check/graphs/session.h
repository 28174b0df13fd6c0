/* A few runs of one graph on changing inputs, and all that they leave behind. A session with a
 * program replays it. One without runs the graph's function eagerly, on the same data. */
#ifndef CLI_CHECK_SESSION_H
#define CLI_CHECK_SESSION_H

#include "check/graphs/sketch.h"

enum { SESSION_RUNS = 4 };

/* A tensor that is read after the last run, so that it shows what later runs did to it. */
typedef struct witness {
    const tn_tensor *tensor;
    const char *what; /* "output" */
    int32_t number, run;
} witness;

/* Its tensors belong to the caller's scope. */
typedef struct session {
    graph_spec spec;
    tn_device *device;
    tn_program *program;
    tn_noise *noise;
    uint64_t data_seed;
    uint64_t clock; /* of the device, for tn_device_precision_since */
    bool into;      /* the caller supplies the outputs */

    graph_ports ports;
    bool is_whole; /* the last pass did not abandon its last step */
    int32_t runs, witness_count;
    witness witnesses[(2 * SESSION_RUNS + 1) * MAX_PORTS];
} session;

/* Whether the device under test offers all that the graph's last step needs. It runs nothing
 * there. */
bool spec_is_offered(const graph_spec *spec);

/* The caller calls session_free. */
session *session_new(const graph_spec *spec, bool into);

/* A session that has not run, of the same graph on the same data, and without a program. */
session *session_like(const session *model, tn_device *device);

/* Releases the program too. */
void session_free(session *s);

/* Records the graph on the device under test, and compiles it. */
tn_status session_compile(session *s, uint32_t flags);

/* Makes the next of the runs. The first has dense inputs, and later ones have any views. The third
 * has the tensors of the second with other values, and some state is changed before it. */
tn_status session_run(session *s);

/* Runs the program on its last inputs again, and drops the outputs. */
tn_status session_repeat(session *s);

/* Makes the remaining runs. */
tn_status session_finish(session *s);

/* Compares a finished session with eager runs on the reference. */
tn_status session_judge(const session *s);

#endif
