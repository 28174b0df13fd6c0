#include "bench/timing.h"

#include "frame/clock.h"
#include "frame/median.h"
#include "routes.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 7 };

typedef struct contestant {
    device_call on;
    int64_t calls; /* in a round */
    double rounds[ROUNDS];
} contestant;

/* The tiny rows call tn_add as a program would, since a call by name costs more than the op. */
static tn_status call_once(const bench_row *row, const test_call *t, device_call *on)
{
    if (row->kind >= ROW_COPY) {
        device_call_release_outputs(on);
        return device_call_invoke(t, on);
    }
    tn_tensor *sum = tn_add(on->views[0], on->views[1]);
    if (!sum) {
        return tn_last_status();
    }
    tn_release(sum);
    return row->kind == ROW_ROUND_TRIP ? tn_device_sync(on->device) : TN_OK;
}

static tn_status time_round(const bench_row *row, const test_call *t, contestant *who, double *each)
{
    tn_status status = TN_OK;
    double began = seconds_now();
    for (int64_t i = 0; i < who->calls && status == TN_OK; i++) {
        status = call_once(row, t, &who->on);
    }
    if (status == TN_OK) {
        status = tn_device_sync(who->on.device);
    }
    *each = (seconds_now() - began) / (double)who->calls;
    return status;
}

/* Pays for what the first call sets up, and finds how many calls fill a round. */
static tn_status warm_up(const bench_setup *setup, const bench_row *row, const test_call *t,
                         contestant *who, timing *result)
{
    double each, round = setup->seconds / ROUNDS;
    route_counts before = routes_so_far(who->on.device);
    who->calls = 1;
    tn_status status = time_round(row, t, who, &each);
    result->route = route_since(who->on.device, before);
    while (status == TN_OK && (status = time_round(row, t, who, &each)) == TN_OK &&
           each * (double)who->calls < round / 4) {
        who->calls *= 4;
    }
    who->calls = (int64_t)(round / each) + 1;
    if (status == TN_OK && row->kind >= ROW_COPY) {
        result->bytes = row_bytes(t, &who->on);
        result->flops = row_flops(t, &who->on);
    }
    return status;
}

static void note_status(timing *result, tn_status status)
{
    result->status = status;
    if (status != TN_OK) {
        snprintf(result->error, sizeof result->error, "%s", tn_last_error());
    }
}

void time_row(const bench_setup *setup, const bench_row *row, timing results[MAX_DEVICES])
{
    char shapes[128];
    row_shapes(row, setup->side, shapes, sizeof shapes);
    sample data = {.name = row->name,
                   .shapes = shapes,
                   .attributes = row->attributes,
                   .block = TN_DEFAULT_BLOCK};
    call_spec spec = {.dtype = setup->dtype,
                      .to_dtype = row->to_dtype,
                      .scheme = row->scheme,
                      .sample = &data,
                      .layout = row->layout};
    snprintf(spec.name, sizeof spec.name, "%s", row->op);

    test_call t;
    rng random = rng_seeded(row->name, 0);
    contestant all[MAX_DEVICES] = {0};
    tn_status prepared = test_call_prepare(&t, &spec, &random);
    for (int i = 0; i < setup->device_count; i++) {
        results[i] = (timing){0};
        tn_status status = prepared == TN_OK
                               ? device_call_upload(&t, setup->devices[i], false, &all[i].on)
                               : prepared;
        note_status(&results[i],
                    status == TN_OK ? warm_up(setup, row, &t, &all[i], &results[i]) : status);
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < setup->device_count; i++) {
            if (results[i].status == TN_OK) {
                note_status(&results[i], time_round(row, &t, &all[i], &all[i].rounds[round]));
            }
        }
    }
    for (int i = 0; i < setup->device_count; i++) {
        results[i].seconds = median_of(all[i].rounds, ROUNDS);
        device_call_release_inputs(&all[i].on);
        device_call_release_outputs(&all[i].on);
    }
    test_call_free(&t);
}
