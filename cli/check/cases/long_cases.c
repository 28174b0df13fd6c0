#include "check/cases/long_cases.h"

#include "check/harness/attempt.h"
#include "check/harness/room.h"
#include "check/harness/trail.h"

#include <inttypes.h>
#include <string.h>

static bool is_tiled(const attempt *tile, int32_t index)
{
    return *test_call_shape(&tile->call, index) == '*' && tile->on.views[index];
}

static tn_tensor *tile_of(const tn_tensor *whole, int64_t tiles, int64_t number)
{
    int64_t length = tn_tensor_dim(whole, 0) / tiles;
    return tn_slice(whole, 0, number * length, (number + 1) * length, 1);
}

static tn_status repeat_input(const attempt *tile, int32_t index, int64_t tiles, tn_tensor **whole)
{
    const call_input *input = &tile->call.inputs[index];
    tn_shape shape = input->place.shape;
    size_t bytes = tn_dtype_bytes(input->dtype, shape_count(shape));
    shape.dims[0] *= tiles;
    *whole = tn_empty(shape, TN_OPTIONS(.device = tile->pair->device, .dtype = input->dtype));
    tn_status status = *whole ? TN_OK : tn_last_status();
    for (int64_t i = 0; i < tiles && status == TN_OK; i++) {
        tn_tensor *part = tile_of(*whole, tiles, i);
        status = tn_assign_bytes(part, input->dense, bytes);
        tn_release(part);
        trail_keep_alive();
    }
    return status;
}

/* Each tile of the output must be right for one tile of the inputs. The last is looked at first. */
static tn_status judge_tiles(const attempt *tile, const attempt *whole, int64_t tiles)
{
    tn_status status = TN_OK;
    attempt part = attempt_share(tile);
    trail_blame(&whole->call, &whole->on);
    for (int64_t i = tiles - 1; i >= 0 && status == TN_OK; i--) {
        tn_scope *scope = tn_scope_begin();
        part.on.precision = whole->on.precision;
        part.on.outputs[0] = tile_of(whole->on.outputs[0], tiles, i);
        if ((status = attempt_judge_again(&part)) != TN_OK) {
            status = tn_set_error(status, "counting from element %" PRId64 " of the output: %s",
                                  i * tn_tensor_count(tile->on.outputs[0]), tn_last_error());
        }
        tn_scope_end(scope);
        trail_keep_alive();
    }
    return status;
}

/* An op that writes in place has no other output, and its destination must not be its source. */
static tn_status run_tiled(const attempt *tile, int64_t count)
{
    const tn_tensor *output = tile->on.outputs[0];
    bool in_place = tile->call.op.op == TN_OP_ASSIGN;
    int64_t largest = tn_tensor_count(output),
            bytes = in_place ? 0 : (int64_t)tn_tensor_bytes(output);
    for (int32_t i = 0; i < tile->call.input_count; i++) {
        if (is_tiled(tile, i) && !tile->call.inputs[i].is_alias) {
            int64_t own = tn_tensor_count(tile->on.views[i]);
            largest = own > largest ? own : largest;
            bytes += (int64_t)tn_tensor_bytes(tile->on.views[i]);
        }
    }
    int64_t tiles = count / largest + 1;
    tn_status status = room_check(tile->pair, bytes * tiles);
    attempt whole = attempt_share(tile);
    for (int32_t i = 0; i < tile->call.input_count && status == TN_OK; i++) {
        if (tile->call.inputs[i].is_alias) {
            whole.on.views[i] = whole.on.views[0];
        } else if (is_tiled(tile, i)) {
            status = repeat_input(tile, i, tiles, &whole.on.views[i]);
        }
    }
    /* A copy of dense elements would go to the plugin's `copy`, and not to its kernel. */
    if (status == TN_OK && in_place) {
        whole.on.views[0] = tn_flip(whole.on.views[0], TN_ALL_AXES);
        whole.on.views[1] = tn_flip(whole.on.views[1], TN_ALL_AXES);
    }
    status = status == TN_OK ? attempt_invoke(&whole) : status;
    if (status == TN_OK && in_place) {
        whole.on.outputs[0] = tn_flip(whole.on.outputs[0], TN_ALL_AXES);
    }
    return status == TN_OK ? judge_tiles(tile, &whole, tiles) : status;
}

tn_status case_tiled(const device_pair *pair, const check_case *c, rng *random)
{
    tn_scope *scope = tn_scope_begin();
    attempt tile;
    tn_status status = attempt_start(&tile, pair, &c->spec, random);
    status = status == TN_OK ? attempt_judge_again(&tile) : status;
    if (status == TN_OK) {
        status = run_tiled(&tile, ((const long_sample *)c->spec.sample)->count);
    }
    attempt_free(&tile);
    tn_scope_end(scope);
    return room_conclude(pair, status);
}

static tn_status find_needle(const device_pair *pair, const check_case *c, int64_t place)
{
    const tn_options *data = TN_OPTIONS(.device = pair->device, .dtype = c->spec.dtype);
    int64_t value = c->op == TN_OP_ARGMIN ? -3 : 3, count = place + 1000;
    bool gives_place = c->op == TN_OP_ARGMAX || c->op == TN_OP_ARGMIN;
    const tn_tensor *inputs[2] = {tn_zeros(TN_SHAPE(count), data)};
    if (!inputs[0] || tn_assign(tn_slice(inputs[0], 0, place, place + 1, 1),
                                tn_full(TN_SHAPE(1), TN_INT(value), data)) != TN_OK) {
        return tn_last_status();
    }
    if (c->op == TN_OP_TAKE) {
        inputs[1] = tn_from_bytes(&place, sizeof place, TN_SHAPE(1),
                                  TN_OPTIONS(.device = pair->device, .dtype = TN_I64));
    }
    const tn_op_call call = {.size = sizeof call,
                             .op = c->op,
                             .inputs = inputs,
                             .input_count = 1 + (c->op == TN_OP_TAKE)};
    tn_tensor *result = NULL;
    tn_scalar got;
    trail_keep_alive();
    if (!inputs[call.input_count - 1] || tn_op_run(&call, &result, 1) != TN_OK ||
        tn_to_scalar(result, &got) != TN_OK) {
        return tn_last_status();
    }
    double expected = (double)(gives_place ? place : value);
    return got.real == expected
               ? TN_OK
               : tn_set_error(TN_ERR_PLUGIN,
                              "wrong value: expected %.17g, got %.17g, from %" PRId64
                              " elements that are all 0 but for %" PRId64 " at index %" PRId64,
                              expected, got.real, count, value, place);
}

tn_status case_needle(const device_pair *pair, const check_case *c, rng *random)
{
    int64_t place = ((const long_sample *)c->spec.sample)->count + 2 * rng_below(random, 5000) + 1;
    tn_status status = room_check(pair, (int64_t)tn_dtype_bytes(c->spec.dtype, place));
    if (status == TN_OK) {
        tn_scope *scope = tn_scope_begin();
        status = find_needle(pair, c, place);
        tn_scope_end(scope);
    }
    if (status == TN_ERR_UNSUPPORTED_DTYPE || status == TN_ERR_UNSUPPORTED_OP) {
        status = tn_set_error(TN_DECLINED, "%s", tn_last_error());
    }
    return room_conclude(pair, status);
}
