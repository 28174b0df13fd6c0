/* sort, argsort and topk: tiles, then as many merges as it takes. */
#include "ops/lines.h"
#include "ops/ops.h"

/* Where a pass leaves its runs for the next. Passes take turns with two of these. */
typedef struct runs {
    tn_operand keys, places;
} runs;

/* Gives a pass somewhere to write, unless its runs are whole lines and so the results. */
static tn_status choose_output(const tn_call *call, gpu_sort_args *args, int64_t run, runs *to)
{
    const int64_t count = args->lines.count * args->lines.length;
    tn_status status = TN_OK;
    args->from_keys = args->keys;
    args->from_places = args->places;
    args->lines.parts = gpu_ceil_div(args->lines.length, run);
    if (args->lines.parts > 1 && !to->keys.buffer) {
        status = gpu_scratch(call, TN_U64, 1, &count, &to->keys);
        GPU_THEN(status, gpu_scratch(call, TN_U32, 1, &count, &to->places));
    }
    args->keys = args->lines.parts > 1 ? to->keys.buffer : NULL;
    args->places = to->places.buffer;
    return status;
}

tn_status gpu_op_sort(const tn_call *call)
{
    const bool top = call->op == TN_OP_TOPK;
    void *first = gpu_data(call->outputs[0]);
    gpu_sort_args args = {.lines = gpu_whole_lines(call->inputs[0], GPU_LINE_SHARE),
                          .values = call->op == TN_OP_ARGSORT ? NULL : first,
                          .indices = call->op == TN_OP_ARGSORT ? first : NULL,
                          .run = GPU_SORT_SHARE,
                          .keep = call->outputs[0]->dims[1],
                          .descending = top ? call->attrs->largest : call->attrs->descending};
    gpu_lines *lines = &args.lines;
    if (lines->length > UINT32_MAX) {
        return TN_DECLINED;
    }
    if (top) {
        args.indices = gpu_data(call->outputs[1]);
    }
    while (args.run < gpu_min(lines->length, GPU_SORT_TILE)) {
        args.run *= 2;
    }
    runs turns[2] = {0};
    tn_status status = choose_output(call, &args, args.run, &turns[0]);
    GPU_THEN(status,
             gpu_launch(call->context, GPU_KERNEL_SORT_TILES, lines->x.bits == 64 ? TN_U64 : TN_U32,
                        gpu_ceil_div(lines->count * lines->parts, GPU_SORT_TILE / args.run), &args,
                        sizeof args));
    for (int pass = 1; lines->parts > 1 && status == TN_OK; pass++, args.run *= 2) {
        status = choose_output(call, &args, 2 * args.run, &turns[pass % 2]);
        lines->span = (int32_t)gpu_ceil_div(gpu_min(2 * args.run, args.keep), GPU_SORT_SHARE);
        lines->tasks = lines->count * lines->parts * lines->span;
        GPU_THEN(status, gpu_launch(call->context, GPU_KERNEL_MERGE_RUNS, TN_U64,
                                    gpu_ceil_div(lines->tasks, GPU_BLOCK), &args, sizeof args));
    }
    return status;
}
