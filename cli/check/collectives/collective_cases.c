#include "check/collectives/collective_cases.h"

#include "check/collectives/exchange.h"
#include "check/harness/trail.h"
#include "routes.h"

#include <stdio.h>

/* Engines change their way for long messages. */
enum { SOME = 136, MANY = 262147 };

typedef struct collective_row {
    const char *name;
    rank_fn work;
    exchange_kind kind;
    uint32_t flags;
    double timeout_seconds;
} collective_row;

static tn_status need_a_peer(const rank_view *self)
{
    return self->rank_count > 1 ? TN_OK
                                : tn_set_error(TN_DECLINED, "it needs a second device or process");
}

/* A dtype that the case moves, where it does not try each. */
static tn_dtype usual_dtype(const rank_view *self)
{
    return device_stores(self->device, TN_F32) ? TN_F32 : TN_U8;
}

/* An engine may refuse to reduce a dtype other than f32. The mean and 16-bit ints need an op too,
 * which the device may lack. */
static tn_status try_once(rank_view *self, const exchange *call)
{
    tn_scope *scope = tn_scope_begin();
    tn_status status =
        exchange_judge(self, call, exchange_call(self, call, exchange_input(self, call)));
    tn_scope_end(scope);
    if (self->rank == 0) {
        trail_keep_alive();
    }
    bool reduces = call->kind == ALL_REDUCE || call->kind == REDUCE_SCATTER;
    bool needs_op =
        call->reduction == TN_REDUCE_MEAN || call->dtype == TN_I16 || call->dtype == TN_U16;
    return reduces && ((status == TN_ERR_UNSUPPORTED_DTYPE && call->dtype != TN_F32) ||
                       (status == TN_ERR_UNSUPPORTED_OP && needs_op))
               ? TN_OK
               : status;
}

/* The mean is exact on every device only where the count of ranks is a power of two. */
static tn_dtype_set dtypes_of(const rank_view *self, const exchange *call)
{
    if (call->kind != ALL_REDUCE && call->kind != REDUCE_SCATTER) {
        return call->reduction == TN_REDUCE_SUM ? TN_DTYPES_PLAIN : 0;
    }
    if (call->reduction == TN_REDUCE_MEAN) {
        return self->rank_count & (self->rank_count - 1) ? 0 : TN_DTYPES_FLOAT;
    }
    bool orders = call->reduction == TN_REDUCE_MAX || call->reduction == TN_REDUCE_MIN;
    return orders ? TN_DTYPES_ORDERED : TN_DTYPES_NUMERIC;
}

static tn_status every_dtype(rank_view *self, const void *row)
{
    exchange call = {.kind = ((const collective_row *)row)->kind};
    tn_status status = call.kind == PASS_ALONG ? need_a_peer(self) : TN_OK;
    for (call.reduction = TN_REDUCE_SUM; call.reduction <= TN_REDUCE_MEAN; call.reduction++) {
        for (call.dtype = TN_F64; call.dtype < TN_DTYPE_COUNT && status == TN_OK; call.dtype++) {
            if (!(dtypes_of(self, &call) & TN_DTYPE_BIT(call.dtype)) ||
                !device_stores(self->device, call.dtype)) {
                continue;
            }
            const int64_t counts[] = {tn_dtype_bits(call.dtype) < 8 ? 4 : 1, SOME};
            for (int i = 0; i < 2 && status == TN_OK; i++) {
                call.count = counts[i];
                call.root = ++call.turn % self->rank_count;
                status = try_once(self, &call);
            }
        }
    }
    return status;
}

static int32_t kind_count(const rank_view *self)
{
    return PASS_ALONG + (self->rank_count > 1);
}

static tn_status long_messages(rank_view *self, const void *row)
{
    exchange call = {.dtype = usual_dtype(self),
                     .reduction = TN_REDUCE_SUM,
                     .count = MANY,
                     .root = self->rank_count - 1};
    tn_status status = TN_OK;
    (void)row;
    for (; (int32_t)call.kind < kind_count(self) && status == TN_OK; call.kind++) {
        status = try_once(self, &call);
    }
    return status;
}

static tn_program *record_all(const rank_view *self, const exchange *calls)
{
    tn_graph *graph = tn_graph_new(self->device);
    tn_status status = tn_barrier(self->communicator, graph);
    for (int32_t i = 0; i < kind_count(self) && status == TN_OK; i++) {
        int64_t count = SOME * (int64_t)(calls[i].kind == REDUCE_SCATTER ? self->rank_count : 1);
        tn_tensor *x = tn_graph_input(graph, TN_SHAPE(count), calls[i].dtype);
        status = tn_graph_output(graph, exchange_call(self, &calls[i], x));
    }
    tn_program *program = status == TN_OK ? tn_graph_compile(graph, NULL) : NULL;
    tn_graph_release(graph);
    return program;
}

/* From the second run on, the calls are queued with no message between them. Each output starts
 * inside its buffer. */
static tn_status recorded(rank_view *self, const void *row)
{
    enum { KINDS = PASS_ALONG + 1, RUNS = 3, BEFORE = 64 };
    exchange calls[KINDS];
    (void)row;
    for (int32_t i = 0; i < KINDS; i++) {
        calls[i] = (exchange){.kind = (exchange_kind)i,
                              .dtype = usual_dtype(self),
                              .reduction = TN_REDUCE_SUM,
                              .count = SOME};
    }
    int32_t count = kind_count(self);
    tn_program *program = record_all(self, calls);
    tn_status status = program ? TN_OK : tn_last_status();
    for (int32_t run = 0; run < RUNS && status == TN_OK; run++) {
        const tn_tensor *inputs[KINDS] = {0};
        tn_tensor *outputs[KINDS] = {0};
        for (int32_t i = 0; i < count; i++) {
            int64_t end = BEFORE + SOME * (int64_t)(i == ALL_GATHER ? self->rank_count : 1);
            calls[i].turn = run * KINDS + i;
            inputs[i] = exchange_input(self, &calls[i]);
            outputs[i] = tn_slice(tn_zeros(TN_SHAPE(end), TN_OPTIONS(.device = self->device,
                                                                     .dtype = calls[i].dtype)),
                                  0, BEFORE, end, 1);
        }
        status = tn_program_run_into(program, inputs, count, outputs, count);
        for (int32_t i = 0; i < count && status == TN_OK; i++) {
            status = exchange_judge(self, &calls[i], outputs[i]);
        }
    }
    tn_status synced = tn_device_sync(self->device);
    tn_program_release(program);
    return status == TN_OK ? synced : status;
}

static tn_status expect_peer_error(rank_view *self, tn_status status, const char *after)
{
    if (status == TN_OK) {
        snprintf(self->wrong, sizeof self->wrong, "expected TN_ERR_PEER %s, got success", after);
    }
    return status == TN_ERR_PEER ? TN_OK : status;
}

static tn_status disagreement(rank_view *self, const void *row)
{
    exchange call = {
        .dtype = usual_dtype(self), .reduction = TN_REDUCE_SUM, .count = SOME + (self->rank == 1)};
    tn_status status = need_a_peer(self);
    (void)row;
    if (status == TN_OK) {
        bool ran = exchange_call(self, &call, exchange_input(self, &call));
        status = expect_peer_error(self, ran ? TN_OK : tn_last_status(), "for counts that differ");
    }
    call.count = SOME;
    return status == TN_OK ? try_once(self, &call) : status;
}

/* The last rank leaves at once. */
static tn_status absent_rank(rank_view *self, const void *row)
{
    (void)row;
    if (self->rank == self->rank_count - 1) {
        return need_a_peer(self);
    }
    return expect_peer_error(self, tn_barrier(self->communicator, NULL),
                             "at a barrier that a rank never reaches");
}

static const collective_row rows[] = {
    {.name = "all_reduce", .work = every_dtype, .kind = ALL_REDUCE},
    {.name = "reduce_scatter", .work = every_dtype, .kind = REDUCE_SCATTER},
    {.name = "all_gather", .work = every_dtype, .kind = ALL_GATHER},
    {.name = "broadcast", .work = every_dtype, .kind = BROADCAST},
    {.name = "send", .work = every_dtype, .kind = PASS_ALONG},
    {.name = "long", .work = long_messages, .flags = SAMPLE_LARGE},
    {.name = "program", .work = recorded},
    {.name = "disagreement", .work = disagreement},
    {.name = "absent-rank", .work = absent_rank, .flags = SAMPLE_HUGE, .timeout_seconds = 5},
};

void collective_cases_add(case_list *list)
{
    for (const collective_row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        case_list_add(list, (check_case){.run = case_collective, .flags = row->flags, .row = row},
                      "collective/%s", row->name);
    }
}

tn_status case_collective(const device_pair *pair, const check_case *c, rng *random)
{
    const collective_row *row = c->row;
    return world_run(pair, row->timeout_seconds, rng_bits(random), row->work, row);
}

/* A launcher ends all of its processes when one gives up on another. */
bool collective_case_applies(const device_pair *pair, const check_case *c)
{
    return world_is_launched() ? ((const collective_row *)c->row)->work != absent_rank
                               : world_is_expected(pair);
}
