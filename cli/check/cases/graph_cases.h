/* The cases that compile seeded random graphs, and compare their runs with eager results. */
#ifndef CLI_CHECK_GRAPH_CASES_H
#define CLI_CHECK_GRAPH_CASES_H

#include "check/cases/cases.h"

/* Whether the device offers the dtypes and ops that the case cannot do without. */
bool graph_case_applies(const device_pair *pair, const check_case *c);

/* One graph, of the theme that is the case's row. */
tn_status case_graph(const device_pair *pair, const check_case *c, rng *random);

/* The two graphs of the twist that is the case's row. In the first case their runs alternate. In
 * the second, one is gone before the other is made, so that addresses come again. */
tn_status case_pair_together(const device_pair *pair, const check_case *c, rng *random);
tn_status case_pair_in_turn(const device_pair *pair, const check_case *c, rng *random);

/* Several threads run one program. */
tn_status case_graph_threads(const device_pair *pair, const check_case *c, rng *random);

/* Neither runs nor whole programs leave memory behind. */
tn_status case_graph_leaks(const device_pair *pair, const check_case *c, rng *random);

#endif
