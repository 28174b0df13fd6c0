/* What a model uses, and what of that Tenon lacks. */
#ifndef ONNX_MODEL_SURVEY_H
#define ONNX_MODEL_SURVEY_H

#include "base/arena.h"
#include "base/list.h"
#include "model/linked.h"

#include <tenon/onnx.h>

/* The newest opset of the standard domain that the mappings follow. */
#define NEWEST_OPSET 29

typedef struct survey {
    arena *memory;
    list ops;   /* of tn_onnx_op */
    list lacks; /* of strings */
} survey;

/* Each of these notes what Tenon lacks, and fails only for what is malformed. */
tn_status survey_node(survey *found, const linked_node *node);
tn_status survey_tensor(survey *found, const proto_tensor *tensor);
tn_status survey_port(survey *found, const char *role, const proto_port *port);

/* Sorts both lists, and merges what repeats. */
void survey_finish(survey *found);

/* TN_ERR_UNSUPPORTED_OP, with all the lacks, if there are any. */
tn_status survey_verdict(const survey *found);

void survey_free(survey *found);

/* A port's type in words, such as "f32" or "sequence". */
const char *port_type_name(const proto_port *port);

/* TN_DTYPE_NONE unless it is a tensor that a caller can give or get. */
tn_dtype port_dtype(const proto_port *port);

#endif
