/* Finding an op's row. */
#include "ops/mapping.h"

#include <string.h>

/* clang-format off */
#define MAPPING_TABLES(X) \
    X(arithmetic) \
    X(attention) \
    X(bits) \
    X(block_gather) \
    X(block_products) \
    X(branches) \
    X(casts) \
    X(channel_norms) \
    X(coded_ops) \
    X(coded_products) \
    X(codes) \
    X(containers) \
    X(convolution) \
    X(deform_conv) \
    X(determinant) \
    X(einsum) \
    X(embedding) \
    X(experimental) \
    X(features) \
    X(flex_attention) \
    X(fused) \
    X(fused_gemm) \
    X(gated) \
    X(grids) \
    X(group_query) \
    X(grouped_matmul) \
    X(integer_convolution) \
    X(integer_products) \
    X(linear_attention) \
    X(log_scan) \
    X(loop) \
    X(loss) \
    X(multi_head) \
    X(n_grams) \
    X(norms) \
    X(one_hot) \
    X(optimizers) \
    X(packed_blocks) \
    X(pad) \
    X(parts) \
    X(pool) \
    X(products) \
    X(random) \
    X(rearrange) \
    X(recurrent) \
    X(reductions) \
    X(resize) \
    X(roi_align) \
    X(roi_pool) \
    X(rotary) \
    X(scan) \
    X(scatter) \
    X(sequence_map) \
    X(shapes) \
    X(sources) \
    X(spectra) \
    X(suppression) \
    X(trees) \
    X(unary) \
    X(unique) \
    X(unit_vectors) \
    X(unpool) \
    /* one line for each file of mappings */
/* clang-format on */

#define DECLARE(name) extern const op_mapping name##_mappings[];
MAPPING_TABLES(DECLARE)

#define LIST(name) name##_mappings,
static const op_mapping *const tables[] = {MAPPING_TABLES(LIST) NULL};

static bool is_named(const op_mapping *row, const char *domain, const char *op)
{
    const char *name = row->name;
    if (*domain) {
        size_t length = strlen(domain);
        if (strncmp(name, domain, length) != 0 || name[length] != '.') {
            return false;
        }
        name += length + 1;
    }
    return *name == *op && strcmp(name, op) == 0;
}

const op_mapping *find_mapping(const char *domain, const char *op)
{
    for (size_t i = 0; tables[i] && !strchr(op, '.'); i++) {
        for (const op_mapping *row = tables[i]; row->name; row++) {
            if (is_named(row, domain, op)) {
                return row;
            }
        }
    }
    return NULL;
}
