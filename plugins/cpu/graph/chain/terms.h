/* A chain as terms: blocks that are each computed once, from earlier ones. Copies and writes in
 * place have become names for terms, and every conversion is a term of its own. */
#ifndef CPU_CHAIN_TERMS_H
#define CPU_CHAIN_TERMS_H

#include "layout.h"

/* Three inputs are read, converted and spread; the result is narrowed, rounded and written. */
enum { TERMS_PER_NODE = 18 };

typedef enum term_kind {
    /* These need no step, as they are in memory already. */
    TERM_IMMEDIATE,
    TERM_SOURCE,
    TERM_PORT,
    /* These do. */
    TERM_ARITHMETIC,
    TERM_LOOP,
    TERM_CONVERT,
    TERM_SPREAD,
    TERM_GATHER,
    TERM_WRITE
} term_kind;

typedef struct chain_term {
    term_kind kind;
    tn_dtype dtype;
    bool uniform, saturate;
    int32_t input_count, inputs[3];
    int32_t port;
    /* With three inputs, those are the strip, a block and a scalar, as FORM_SCALED takes them. The
     * strip is on the right if `swapped`. */
    arithmetic_op op;
    bool swapped;
    uint64_t bits;
    cpu_loop loop;
    const tn_node *node;     /* of a loop */
    int32_t widened, spread; /* the same values in another form, or CHAIN_NONE */
} chain_term;

typedef struct chain_terms {
    chain_term *items; /* with room for TERMS_PER_NODE to a node */
    int32_t count;
    int32_t reduced; /* the input of the reduction, or CHAIN_NONE */
} chain_terms;

/* Also sets the chain's grain, and its reduction but for the slot and the call. False if a node has
 * no loop. */
#define chain_find_terms CPU_PER_ISA(chain_find_terms)
bool chain_find_terms(chain_terms *terms, cpu_chain *chain, const tn_subgraph *group,
                      int32_t source, const node_ports *of_nodes);

#endif
