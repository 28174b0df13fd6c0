/* The first layer of BERT: three embeddings, added and normalized. */
#include "ops/checks.h"
#include "ops/microsoft/codes.h"

enum { IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, GAMMA, BETA, MASK, POSITION_IDS };
enum { OF_FLOATS, OF_CODES };

/* The quantized op has no position_ids. Its scales follow the mask, and then its zero points. */
enum { TO_SCALE = 6, TO_ZERO = 11 };

static const tn_tensor *values_of(node_call *call, int32_t index, const tn_tensor *part)
{
    return call_variant(call) == OF_CODES ? decoded(call, part, index + TO_SCALE, index + TO_ZERO)
                                          : part;
}

/* Without `ids`, the row of each token is its place. */
static const tn_tensor *rows_of(node_call *call, int32_t table, int32_t ids, const char *name)
{
    int64_t rows = input_shape(call, table).dims[0];
    const tn_tensor *indices = ids < 0 ? counting(call, input_shape(call, IDS).dims[1], TN_I64)
                                       : bounded_input(call, ids, name, rows - 1);
    return indices ? values_of(call, table, tn_take(input(call, table), indices, 0)) : NULL;
}

static tn_status check_inputs(const node_call *call, bool has_positions)
{
    static const char *const tables[] = {"word_embedding", "position_embedding",
                                         "segment_embedding"};
    tn_shape tokens = input_shape(call, IDS);
    TRY(expect_rank(call, IDS, "input_ids", 2));
    TRY(expect_shape(call, SEGMENT_IDS, "segment_ids", tokens));
    TRY(expect_shape(call, MASK, "mask", tokens));
    if (has_positions && input_shape(call, POSITION_IDS).dims[0] == 1) {
        tokens.dims[0] = 1;
    }
    TRY(has_positions ? expect_shape(call, POSITION_IDS, "position_ids", tokens) : TN_OK);
    if (!has_input(call, WORDS) || !has_input(call, POSITIONS) || !has_input(call, GAMMA) ||
        !has_input(call, BETA) || has_input(call, SEGMENT_IDS) != has_input(call, SEGMENTS)) {
        return misfit("expected two embeddings, gamma and beta, and a third embedding with "
                      "segment_ids");
    }
    TRY(expect_rank(call, GAMMA, "gamma", 1));
    int64_t size = input_shape(call, GAMMA).dims[0];
    for (int32_t i = WORDS; i <= SEGMENTS; i++) {
        TRY(expect_shape(call, i, tables[i - WORDS], TN_SHAPE(input_shape(call, i).dims[0], size)));
    }
    return TN_OK;
}

static tn_tensor *token_counts(node_call *call)
{
    if (!has_input(call, MASK)) {
        return filled(call, TN_SHAPE(input_shape(call, IDS).dims[0]), TN_INT(0), TN_I32);
    }
    return as_dtype(tn_sum(tn_eq_scalar(input(call, MASK), TN_INT(1)), TN_AXES(1), false), TN_I32);
}

static tn_status map_embedding(node_call *call)
{
    bool has_positions = call_variant(call) == OF_FLOATS && has_input(call, POSITION_IDS);
    TRY(check_inputs(call, has_positions));
    const tn_tensor *words = rows_of(call, WORDS, IDS, "input_ids");
    TRY(words ? TN_OK : failed());
    tn_tensor *sum =
        tn_add(words, rows_of(call, POSITIONS, has_positions ? POSITION_IDS : -1, "position_ids"));
    if (has_input(call, SEGMENTS)) {
        sum = tn_add(sum, rows_of(call, SEGMENTS, SEGMENT_IDS, "segment_ids"));
    }
    TRY(give(call, 2, sum));
    TRY(has_output(call, 1) ? give(call, 1, token_counts(call)) : TN_OK);
    return give(call, 0,
                tn_layer_norm(sum, values_of(call, GAMMA, input(call, GAMMA)),
                              values_of(call, BETA, input(call, BETA)),
                              float_attribute(call, "epsilon", 1e-12)));
}

const op_mapping embedding_mappings[] = {
    {"com.microsoft.EmbedLayerNormalization", map_embedding, INPUTS(1, 9), OUTPUTS(3),
     ATTRIBUTES(FLOAT("epsilon"), INT("mask_index_type")), .variant = OF_FLOATS},
    {"com.microsoft.QEmbedLayerNormalization", map_embedding, INPUTS(1, 18), OUTPUTS(2),
     ATTRIBUTES(FLOAT("epsilon")), .variant = OF_CODES},
    {0},
};
