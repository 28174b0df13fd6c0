#include "run/guard.h"

#include <math.h>
#include <string.h>

/* Without its sign, a float's bits rise with its magnitude, and those of NaN are highest. */
static double largest_magnitude(const void *floats, size_t bytes)
{
    enum { LANES = 16 };
    int32_t highest[LANES] = {0}, bits[LANES] = {0};
    for (size_t done = 0; done < bytes; done += sizeof bits) {
        if (bytes - done >= sizeof bits) {
            memcpy(bits, (const char *)floats + done, sizeof bits);
        } else {
            memcpy(bits, (const char *)floats + done, bytes - done);
        }
        for (int i = 0; i < LANES; i++) {
            const int32_t magnitude = bits[i] & INT32_MAX;
            highest[i] = magnitude > highest[i] ? magnitude : highest[i];
        }
    }
    for (int i = 1; i < LANES; i++) {
        highest[0] = highest[i] > highest[0] ? highest[i] : highest[0];
    }
    float largest;
    memcpy(&largest, highest, sizeof largest);
    return largest;
}

void guard_measure_constants(plan *made)
{
    for (region *each = made->regions; each && made->is_guarded; each = each->next) {
        each->size = each->constant ? largest_magnitude(each->constant, each->bytes) : INFINITY;
    }
}

bound guard_first_bound(const region *of)
{
    return (bound){of->size, of->constant != NULL};
}

static double size_before_post_ops(const step *next, const double *sizes)
{
    switch (next->growth) {
    case GROWTH_COPY:
        return sizes[SOURCE];
    case GROWTH_SUM:
        return next->terms * (sizes[SOURCE] + sizes[SECOND]);
    case GROWTH_PRODUCT:
        return next->terms * sizes[SOURCE] * sizes[SECOND] + sizes[BIAS];
    case GROWTH_UNKNOWN:
        break;
    }
    return INFINITY;
}

static bool is_within(double size, double strict_below)
{
    return strict_below == 0 || size < strict_below;
}

/* Past an overflow, a small factor would bring the bound down but not the element. */
static double unless_overflowed(double size)
{
    return size < FINITE_SIZE ? size : INFINITY;
}

/* Whether operands of these sizes are safe. If so, it gives the size of the result. */
static bool follow(const step *next, const double *sizes, double *result)
{
    double size = size_before_post_ops(next, sizes);
    bool is_safe = is_within(sizes[SOURCE] + sizes[SECOND], next->strict_below);
    for (const function *each = next->post_ops; each < next->post_ops + next->post_op_count;
         each++) {
        is_safe &= is_within(size, each->strict_below);
        size = unless_overflowed(size);
        size = !each->algorithm   ? size + sizes[RESIDUAL]
               : each->is_bounded ? each->slope * size + each->height
                                  : INFINITY;
    }
    *result = is_safe ? unless_overflowed(size) : INFINITY;
    return is_safe;
}

static void measure(const step *next, void *const *data, bound *bounds, double *sizes)
{
    for (role i = SOURCE; i < RESULT; i++) {
        const tensor *operand = &next->tensors[i];
        if (operand->region && !bounds[operand->region->number].is_measured) {
            sizes[i] = largest_magnitude(data[i], tensor_bytes(operand));
            if (tensor_bytes(operand) == operand->region->bytes) {
                bounds[operand->region->number] = (bound){sizes[i], true};
            }
        }
    }
}

bool guard_admits(const step *next, void *const *data, bound *bounds)
{
    double sizes[ROLE_COUNT] = {0};
    for (role i = SOURCE; i < RESULT; i++) {
        sizes[i] = next->tensors[i].region ? bounds[next->tensors[i].region->number].size : 0;
    }
    bound result = {.is_measured = next->key && next->tensors[SOURCE].region->constant};
    bool is_safe = follow(next, sizes, &result.size);
    if (!is_safe) {
        measure(next, data, bounds, sizes);
        is_safe = follow(next, sizes, &result.size);
    }
    bounds[next->tensors[RESULT].region->number] = result;
    return is_safe;
}
