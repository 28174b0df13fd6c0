/* Parsing all that a helper sends. Nothing here calls libtenon or the system, allocates, or trusts
 * a word. Each parser gives false for nonsense, and what it fills in borrows from the message. */
#ifndef ISOLATE_REPLIES_H
#define ISOLATE_REPLIES_H

#include "isolate/wire/protocol.h"

#include <tenon/backend.h>
#include <tenon/plugin_graph.h>
#include <tenon/plugin_services.h>

enum { MOST_MESSAGE_WORDS = 16 << 20 };

/* What the next message must agree with. */
typedef struct expectation {
    uint64_t number;
    uint64_t consumed, written; /* the least and the most that it may have consumed */
    int32_t device_count;
} expectation;

/* Only the fields of its kind are set. */
typedef struct message {
    message_kind kind;
    size_t bytes; /* with its header */
    uint64_t consumed;
    tn_status status;
    const char *text;
    reader rest; /* of a reply */
    tn_log_level level;
    tn_trace_event event;
    int32_t device, kernel;
    tn_op op;
    uint64_t composed, fallbacks;
} message;

typedef enum parse_result { PARSED, PARSE_INCOMPLETE, PARSE_NONSENSE } parse_result;

/* Parses the first message among `bytes` bytes. */
parse_result parse_message(const uint64_t *words, size_t bytes, const expectation *expected,
                           message *out);

/* The items of a list, which are all well formed. The caller takes each with its get_ function. */
typedef struct item_list {
    int32_t count;
    reader items;
} item_list;

/* The parts of tn_graph_backend and tn_plugin that a plugin has. */
enum { HAS_GROUPS = 1, HAS_CLAIM = 2, HAS_CAPTURE = 4, HAS_AT_EXIT = 8, HAS_ALL = 15 };

/* How loading went. It comes with a failure too. */
typedef struct backend_facts {
    tn_load_stage stage;
    uint32_t abi;
    bool users_mistake;
    const char *advice, *description; /* or NULL */
    uint32_t parts;
    uint32_t graph_abi_minor, graph_flags;
    item_list keys, devices, custom_ops;
} backend_facts;

bool parse_backend_facts(reader *from, backend_facts *out);
tn_backend_key get_key(reader *from);
tn_device_desc get_device_desc(reader *from);

/* Its functions are those of `stand_ins`, where the plugin has any. */
tn_custom_op get_custom_op(reader *from, const tn_custom_op *stand_ins);

typedef struct device_facts {
    uint32_t usages[TN_DTYPE_COUNT];
    tn_dtype_set node_dtypes[TN_OP_COUNT];
    uint32_t node_to_dtypes[TN_OP_COUNT][TN_DTYPE_COUNT];
    uint8_t node_precisions[TN_OP_COUNT][TN_DTYPE_COUNT];
    tn_precision nodes_want; /* the highest level, of those that are not offered too */
    bool has_host_memory;    /* of the helper */
    item_list kernels;
} device_facts;

bool parse_device_facts(reader *from, device_facts *out);
tn_kernel get_kernel(reader *from); /* without its function */

/* What the helper saw of calls that it ran. */
typedef struct outcome {
    int32_t step; /* the one that declined or failed, or else the end of those asked for */
    uint64_t scratch_bytes; /* the most that one call took */
    bool lacked_scratch;
} outcome;

/* For the steps from `first` to `end`. A single call counts as step 0 of 1. */
bool parse_outcome(reader *from, tn_status status, int32_t first, int32_t end, outcome *out);

/* From 1 to `most` tokens, of which none is NULL. */
bool parse_buffers(reader *from, int32_t most, void **buffers, int32_t *count);

bool parse_output_types(reader *from, tn_output_type *const *outputs, int32_t count);

/* For each node, a group below `node_count`, or -1. */
bool parse_claims(reader *from, int32_t *group_of, int32_t node_count);

#endif
