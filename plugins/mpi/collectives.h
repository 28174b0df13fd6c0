/* Each collective, as rounds in which the ranks exchange blocks. */
#ifndef MPI_COLLECTIVES_H
#define MPI_COLLECTIVES_H

#include "group.h"

/* The call is complete when it returns. */
tn_status collectives_run(group *self, const tn_collective *call);

#endif
