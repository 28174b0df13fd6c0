/* How the CPU backend takes subgraphs: it hands each question to its kinds of groups. */
#ifndef CPU_GRAPH_BACKEND_H
#define CPU_GRAPH_BACKEND_H

#include <tenon/plugin_graph.h>

extern const tn_graph_backend cpu_graph_backend;

#endif
