/* Ending a step: the nodes that follow it become its post-ops. */
#ifndef ONEDNN_FUSION_H
#define ONEDNN_FUSION_H

#include "compile/builder.h"

/* Appends a step that gives the node's output. It has its operands and the desc of its result, and
 * `choice` is oneDNN's for it as it stands. */
void finish_plain(builder *b, step *made, const_dnnl_primitive_desc_t choice);

/* The same, but the step takes in as many of the following nodes as oneDNN allows. */
void finish_fused(builder *b, step *made, dnnl_primitive_desc_t choice);

#endif
