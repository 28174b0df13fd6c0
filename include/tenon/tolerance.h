/* Whether a backend's result is close enough to a reference. `tenon check` and the verify layer
 * judge by these functions, and so can a backend's own tests:
 *
 *     const tn_comparison call = {.size = sizeof call, .op = TN_OP_MATMUL,
 *                                 .inputs = (const tn_tensor *[]){a, b}, .input_count = 2};
 *     tn_difference found = {.size = sizeof found};
 *     if (tn_compare(&call, expected, got, &found) != TN_OK || found.count > 0) { ... }
 *
 * <tenon/tenon.h> leaves this header out, since an application does not need it.
 */
#ifndef TENON_TOLERANCE_H
#define TENON_TOLERANCE_H

#include <tenon/host_buffer.h>
#include <tenon/op_call.h>
#include <tenon/status.h>

TN_BEGIN_DECLS

/* What two floats must have in common. Ints and bools must be equal, unless the match is SHAPE. */
typedef enum tn_match {
    TN_MATCH_NONE = 0,
    TN_MATCH_SHAPE = 1,  /* nothing, because the op leaves its elements undefined */
    TN_MATCH_BITS = 2,   /* every bit, even of a NaN; in the matches below all NaNs are alike */
    TN_MATCH_SIGNED = 3, /* the value, and the sign of a zero */
    TN_MATCH_VALUE = 4,  /* the value, so 0 matches -0 */
    TN_MATCH_NEAR = 5    /* the value, within the bound of tn_tolerance */
} tn_match;

/* An op's tolerance on inputs of about 1. With TN_MATCH_NEAR, a result may be off by
 *
 *     eps * (relative * |expected| + absolute + per_term * terms)
 *
 * where eps is 2^-52 for f64 and 2^-23 for the other floats. A subnormal result may also be flushed
 * to zero, and an f16 or bf16 may be off by one more unit in its own last place. */
typedef struct tn_tolerance {
    uint32_t size; /* set by the caller */
    tn_match match;
    double relative, absolute, per_term;
} tn_tolerance;

/* The call that gave a result. Only `op` is required. */
typedef struct tn_comparison {
    uint32_t size;
    tn_op op; /* NONE stands for a custom op, which gets the bound of a chain of ops */

    /* The call's inputs, on any device. With them the bound grows and shrinks with the numbers that
     * went into each result, so it suits data of any magnitude. */
    const tn_tensor *const *inputs;
    int32_t input_count;
    const tn_attrs *attrs; /* as a kernel gets them; NULL for the op's defaults */
    const tn_list *axes;   /* that a reduction removed; NULL for all of them */

    /* Without inputs: how many terms were added up for each result. 0 counts as 1. */
    int64_t terms;

    /* In place of `attrs` and `axes`: the attributes as tn_invoke takes them, ending with NULL. */
    const char *const *attributes;

    /* The level whose bounds apply, as tn_device_route_precision gives it. */
    tn_precision precision;
} tn_comparison;

/* The elements that are not close enough. If there are none, every field but `size` is zero. */
typedef struct tn_difference {
    uint32_t size; /* set by the caller */
    int64_t count;
    int64_t first;           /* the index of the first of them */
    tn_scalar expected, got; /* the values at that index */
} tn_difference;

/* Gives the tolerance of the call's op, before any scaling by the values of its inputs. Above
 * strict it is that of an f32 result, and a result that involves NaN, an infinity or a subnormal
 * may be anything. */
TN_API TN_MUST_USE tn_status tn_op_tolerance(const tn_comparison *call, tn_tolerance *tolerance);

/* Compares one output of the call with the reference's. Both are row-major, and have one dtype and
 * length. TN_OK means that they were compared, and `difference` then says whether they agree. */
TN_API TN_MUST_USE tn_status tn_compare(const tn_comparison *call, tn_host_view expected,
                                        tn_host_view got, tn_difference *difference);

/* A chain of ops, such as a fused group, has no tolerance of its own. Its bound follows from those
 * of its ops. The reference runs the chain again and again, and each time every op's result is
 * moved at random within that op's tolerance. A result of the chain is close enough if it is at
 * most three times as far from the reference's as one of 64 such trials. The trials are seeded, and
 * end as soon as all results are accounted for. */
typedef struct tn_noise tn_noise;

typedef struct tn_chain {
    uint32_t size;
    int32_t result_count;
    const tn_host_view *got; /* the results that are judged */

    /* Runs the ops one by one on the reference, passing each one's outputs through tn_perturb. It
     * gives each result as a new buffer, which the caller releases even after a failure. */
    tn_status (*run)(void *context, tn_noise *noise, tn_host_buffer **results);
    void *context;

    tn_precision precision; /* the least level whose bounds every op of the chain gets */
} tn_chain;

/* A new handle with the values of `output`, which the call gave, as another correct backend might
 * have given them. It is a clone if the op is exact or gave a view, or if `noise` is NULL. */
TN_API tn_tensor *tn_perturb(tn_noise *noise, const tn_comparison *call, const tn_tensor *output);

/* As tn_compare. `difference` describes the first result that is not close enough, and `result`
 * gets its number, or -1 if there is none. All NaNs are alike, and 0 matches -0. */
TN_API TN_MUST_USE tn_status tn_compare_chain(const tn_chain *chain, int32_t *result,
                                              tn_difference *difference);

/* As tn_compare_chain, for a custom op that has a composition. `got` has the `count` outputs that
 * the call gave, and the chain is that composition, on copies of the inputs on `reference`. */
TN_API TN_MUST_USE tn_status tn_compare_composition(const tn_op_call *call, tn_tensor *const *got,
                                                    int32_t count, tn_device *reference,
                                                    int32_t *output, tn_difference *found);

TN_END_DECLS
#endif
