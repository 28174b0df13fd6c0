/* What a program says about itself: its counts, and the precision level that it needs. */
#ifndef GRAPH_DESCRIBE_H
#define GRAPH_DESCRIBE_H

#include "graph/program.h"

tn_program_info program_info(const tn_program *program);

#endif
