#include "check/graphs/themes.h"

#include "check/graphs/steps.h"

#define CHAIN step_unary, step_unary, step_binary, step_binary, step_scalar

/* clang-format off */
static const step_fn
    chains[] = {CHAIN, CHAIN, step_select, step_twins, NULL},
    long_chains[] = {CHAIN, step_binary, NULL},
    shapeless[] = {CHAIN, step_select, step_cast, step_update, step_swap, NULL},
    casts[] = {CHAIN, step_cast, step_cast, step_select, NULL},
    views[] = {CHAIN, step_view, step_view, step_view, step_join, NULL},
    reductions[] = {CHAIN, step_reduce, step_reduce, step_reduce, step_along, step_view, NULL},
    products[] = {step_product, step_product, step_product, step_binary, step_view, NULL},
    quantized[] = {step_quantized, step_quantized, step_unary, NULL},
    images[] = {step_convolution, step_convolution, step_convolution, step_pool, step_binary, NULL},
    blocks[] = {step_norm, step_attention, step_product, step_binary, step_loss, NULL},
    decoding[] = {step_decode, step_decode, step_dropout, step_norm, step_binary, NULL},
    spelled_out[] = {step_spelled_out, step_spelled_out, step_spelled_out, step_write, NULL},
    indexing[] = {step_index, step_index, step_index, step_join, step_unary, step_binary, NULL},
    updates[] = {CHAIN, step_update, step_update, step_update, step_swap, NULL},
    writes[] = {step_write, step_write, step_write, step_view, step_binary, step_swap, NULL},
    streaming[] = {CHAIN, CHAIN, step_select, step_cast, step_reduce, step_reduce, step_view,
                   step_update, step_write, NULL},
    only_products[] = {step_product, NULL},
    only_convolutions[] = {step_convolution, NULL},
    everything[] = {CHAIN, CHAIN, step_select, step_cast, step_twins, step_reduce, step_along,
                    step_product, step_product, step_quantized, step_convolution, step_pool,
                    step_norm, step_attention, step_loss, step_spelled_out, step_view, step_view,
                    step_index, step_join, step_update, step_write, step_write, step_swap,
                    step_decode, step_dropout, NULL};

/* Past the blocks of a fused loop, a grid's axis, and the amounts that a thread pool splits. */
static const tn_shape
    long_shapes[] = {{1, {66601}}, {2, {259, 263}}, {2, {3, 23003}}, {2, {22201, 3}},
                     {3, {37, 31, 59}}, {-1}},
    matrices[] = {{2, {8, 521}}, {2, {67, 259}}, {3, {3, 43, 131}}, {2, {1, 1031}}, {-1}},
    pictures[] = {{4, {2, 9, 35, 37}}, {4, {1, 32, 20, 20}}, {-1}};

static const tn_shape tiny_shapes[] = {{0}, {0}, {1, {1}}, {1, {0}}, {2, {3, 0}}, {-1}};

const graph_theme graph_themes[] = {
    {"chains", chains, 12, .flags = THEME_INTS},
    {"long-chains", long_chains, 60, .flags = THEME_F32_ONLY},
    {"special", streaming, 8, .flags = THEME_SPECIAL},
    {"tiny", shapeless, 8, .flags = THEME_F32_ONLY, .shapes = tiny_shapes},
    {"casts", casts, 8, .flags = THEME_INTS},
    {"views", views, 10, .flags = THEME_INTS},
    {"reductions", reductions, 8, .flags = THEME_INTS},
    {"products", products, 4, .flags = THEME_INTS},
    {"quantized", quantized, 3, .rank = 2},
    {"convolutions", images, 4, .rank = 4},
    {"attention", blocks, 5, .rank = 4},
    {"decoding", decoding, 4, .rank = 4},
    {"spelled-out", spelled_out, 4},
    {"indexing", indexing, 6, .flags = THEME_INTS},
    {"state", updates, 8, .flags = THEME_INTS},
    {"aliases", writes, 6, .flags = THEME_INTS},
    {"mixed", everything, 20, .flags = THEME_INTS},
    {"into", everything, 8, .flags = THEME_F32_ONLY | THEME_INTO},
    {"no-rewrites", everything, 12, 0, THEME_F32_ONLY, TN_COMPILE_NO_REWRITES},
    {"no-groups", everything, 12, 0, THEME_F32_ONLY, TN_COMPILE_NO_GROUPS},
    {"no-capture", everything, 12, 0, THEME_F32_ONLY, TN_COMPILE_NO_CAPTURE},
    {"no-cache", everything, 12, 0, THEME_F32_ONLY, TN_COMPILE_NO_CACHE},
    {"large-chains", streaming, 6, .flags = THEME_LARGE, .shapes = long_shapes},
    {"large-products", only_products, 1, .flags = THEME_LARGE, .shapes = matrices},
    {"large-convolutions", only_convolutions, 1, .flags = THEME_LARGE, .shapes = pictures},
    {0},
};
/* clang-format on */

const graph_theme stateless_theme = {"stateless", everything, 8, .flags = THEME_STATELESS};

static tn_shape first_shape(sketch *s, const graph_theme *theme)
{
    if (!theme->shapes) {
        return any_shape(s, theme->rank ? theme->rank : 1 + below(s, 4));
    }
    int count = 0;
    while (theme->shapes[count].rank >= 0) {
        count++;
    }
    return theme->shapes[below(s, count)];
}

void theme_draw(sketch *s)
{
    const graph_theme *theme = s->spec->row;
    s->stateless = theme->flags & THEME_STATELESS;
    s->large = theme->flags & THEME_LARGE;
    /* Above `strict`, whatever follows from a NaN or an infinity may be anything. */
    s->special = theme->flags & THEME_SPECIAL &&
                 tn_device_precision(s->spec->pair->device) == TN_PRECISION_STRICT;
    keep(s, source(s, ROLE_INPUT, (tensor_spec){.shape = first_shape(s, theme)}));

    int choices = 0, wanted = theme->step_count - below(s, (theme->step_count + 1) / 2);
    while (theme->steps[choices]) {
        choices++;
    }
    for (int tries = 4 * wanted; tries > 0 && wanted > 0; tries--) {
        theme->steps[below(s, choices)](s);
        wanted -= !s->abandoned;
        s->abandoned = false;
    }
    /* Of the values that nothing reads, a few stay dead. */
    for (int32_t i = s->pool_count - 1; i >= 0; i--) {
        if (i == s->pool_count - 1 || (!s->pool[i]->used && !one_in(s, 5))) {
            emit(s, s->pool[i]);
        }
    }
}
