/* One run of a program, from its inputs to its outputs. */
#ifndef GRAPH_RUN_H
#define GRAPH_RUN_H

#include "graph/program.h"

/* For arguments that were checked. It writes new handles to `outputs`, or else writes the results
 * through `destinations`. The other of the two is NULL. After a failure there are no new handles.
 */
tn_status program_run_checked(tn_program *program, const tn_tensor *const *inputs,
                              tn_tensor **outputs, tn_tensor *const *destinations);

#endif
