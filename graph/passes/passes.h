/* Passes that turn a graph into one that gives the same results with less work. Each takes time in
 * proportion to the graph. After a failure the graph is only fit to be released. */
#ifndef GRAPH_PASSES_H
#define GRAPH_PASSES_H

#include "graph/ir/graph.h"

/* Removes the nodes on which no output and no state depends. */
tn_status pass_remove_dead(tn_graph *graph);

/* Removes the nodes that repeat an earlier one, and the copies that nothing needs. */
tn_status pass_remove_repeats(tn_graph *graph);

/* Computes once the nodes that depend on constants alone, unless the results would be large. */
tn_status pass_fold_constants(tn_graph *graph);

/* All of the above, which every other pass gives new work. */
tn_status pass_tidy(tn_graph *graph);

/* Replaces spelled-out forms, such as that of gelu, by their ops. Folds a constant scale and shift
 * after a product or a convolution into its weight and bias. The graph is tidy before and after. */
tn_status pass_replace_forms(tn_graph *graph);

#endif
