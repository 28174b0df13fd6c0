/* TfIdfVectorizer, which looks its n-grams up on the host, in a sorted list. */
#include "ops/checks.h"

#include <stdlib.h>

typedef struct gram {
    const int64_t *tokens;
    int64_t length, stride;
    int64_t column; /* of the result */
} gram;

typedef struct vocabulary {
    gram *grams;
    int64_t count, columns;
    int64_t shortest, longest, most_skipped;
} vocabulary;

static int compare_grams(const void *left, const void *right)
{
    const gram *a = left, *b = right;
    if (a->length != b->length) {
        return a->length < b->length ? -1 : 1;
    }
    for (int64_t i = 0; i < a->length; i++) {
        int64_t first = a->tokens[i * a->stride], second = b->tokens[i * b->stride];
        if (first != second) {
            return first < second ? -1 : 1;
        }
    }
    return 0;
}

static tn_status read_vocabulary(node_call *call, vocabulary *known)
{
    const proto_attribute *pool = find_attribute(call, "pool_int64s");
    const proto_attribute *starts = find_attribute(call, "ngram_counts");
    const proto_attribute *columns = find_attribute(call, "ngram_indexes");
    *known = (vocabulary){.grams = call_memory(call, (size_t)columns->count, sizeof(gram)),
                          .shortest = int_attribute(call, "min_gram_length", 0),
                          .longest = int_attribute(call, "max_gram_length", 0),
                          .most_skipped = int_attribute(call, "max_skip_count", 0)};
    TRY(known->grams ? TN_OK : failed());
    if (known->shortest < 1 || known->longest < known->shortest || known->longest > starts->count ||
        known->most_skipped < 0) {
        return misfit("the lengths of n-grams must be from 1 to %d, and max_skip_count 0 or more",
                      starts->count);
    }
    for (int32_t length = 1; length <= starts->count; length++) {
        int64_t start = starts->ints[length - 1];
        int64_t end = length < starts->count ? starts->ints[length] : pool->count;
        if (start < 0 || end < start || end > pool->count || (end - start) % length != 0 ||
            (end - start) / length > columns->count - known->count) {
            return misfit("ngram_counts does not fit pool_int64s and ngram_indexes");
        }
        for (; start < end; start += length, known->count++) {
            known->grams[known->count] =
                (gram){pool->ints + start, length, 1, columns->ints[known->count]};
        }
    }
    for (int32_t i = 0; i < columns->count; i++) {
        if (columns->ints[i] < 0 || columns->ints[i] >= INT32_MAX) {
            return misfit("ngram_indexes holds %" PRId64, columns->ints[i]);
        }
        known->columns = columns->ints[i] < known->columns ? known->columns : columns->ints[i] + 1;
    }
    qsort(known->grams, (size_t)known->count, sizeof(gram), compare_grams);
    return TN_OK;
}

static void count_grams(const vocabulary *known, const int64_t *tokens, int64_t count,
                        double *frequencies)
{
    for (int64_t length = known->shortest; length <= known->longest; length++) {
        int64_t most_skipped = length == 1 ? 0 : known->most_skipped;
        for (int64_t skip = 0; skip <= most_skipped && (length - 1) * (skip + 1) < count; skip++) {
            for (int64_t start = 0; start + (length - 1) * (skip + 1) < count; start++) {
                const gram sought = {tokens + start, length, skip + 1, 0};
                const gram *found = bsearch(&sought, known->grams, (size_t)known->count,
                                            sizeof(gram), compare_grams);
                if (found) {
                    frequencies[found->column]++;
                }
            }
        }
    }
}

enum { TERM_FREQUENCY, INVERSE_DOCUMENT_FREQUENCY, BOTH_FREQUENCIES };

static tn_status map_tf_idf(node_call *call)
{
    vocabulary known;
    TRY(read_vocabulary(call, &known));
    const proto_attribute *weights = find_attribute(call, "weights");
    const proto_attribute *columns = find_attribute(call, "ngram_indexes");
    tn_shape shape = input_shape(call, 0);
    TRY(expect_kind(call, 0, "X", TN_KIND_INT));
    if (shape.rank < 1 || shape.rank > 2 || (weights && weights->count != columns->count)) {
        return misfit("X must have rank 1 or 2, and weights as many values as ngram_indexes");
    }
    int64_t *tokens = NULL, count = 0, length = shape.dims[shape.rank - 1];
    int64_t rows = shape.rank == 2 ? shape.dims[0] : 1;
    TRY(read_ints(call, 0, &tokens, &count));
    size_t row_bytes = ((size_t)known.columns + 1) * sizeof(double);
    double *frequencies = call_memory(call, (size_t)rows, row_bytes);
    double *scales = frequencies ? call_memory(call, 1, row_bytes) : NULL;
    TRY(scales ? TN_OK : failed());
    for (int64_t row = 0; row * length < count; row++) {
        count_grams(&known, tokens + row * length, length, frequencies + row * known.columns);
    }
    shape.dims[shape.rank - 1] = known.columns;
    tn_tensor *y = tensor_of_doubles(call, frequencies, shape, TN_F32);
    int32_t mode = choice_attribute(call, "mode");
    y = mode == INVERSE_DOCUMENT_FREQUENCY ? tn_minimum_scalar(y, TN_FLOAT(1)) : y;
    if (weights && mode != TERM_FREQUENCY) {
        for (int32_t i = 0; i < weights->count; i++) {
            scales[columns->ints[i]] = weights->floats[i];
        }
        y = tn_mul(y, tensor_of_doubles(call, scales, TN_SHAPE(known.columns), TN_F32));
    }
    return give(call, 0, y);
}

static const char *tf_idf_lack(const node_call *call)
{
    return find_attribute(call, "pool_int64s") ? NULL : "no pool_int64s";
}

const op_mapping n_grams_mappings[] = {
    {"TfIdfVectorizer", map_tf_idf, INPUTS(1, 1),
     ATTRIBUTES(CHOICE("mode", "TF", "IDF", "TFIDF"), REQUIRED(INT, "min_gram_length"),
                REQUIRED(INT, "max_gram_length"), REQUIRED(INT, "max_skip_count"),
                REQUIRED(INTS, "ngram_counts"), REQUIRED(INTS, "ngram_indexes"),
                INTS("pool_int64s"), FLOATS("weights")),
     .lack = tf_idf_lack},
    {0},
};
