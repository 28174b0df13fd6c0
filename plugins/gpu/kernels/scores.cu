/* What comes between the matrix products of attention in tiles, and of its gradient. */
#include "lines.cuh"
#include "scores_args.h"

/* One thread's share of a row. Past the last row the share is empty, since the thread must still
 * meet the others at each barrier. */
struct Row {
    i64 member, head, place;
    i64 start; /* in a dense array */
    i64 width;
    int lane, lanes;

    DEVICE i64 in(const gpu_matrix &of) const
    {
        return member * of.batch[0] + head * of.batch[1] + place * of.row;
    }

    DEVICE i64 key_count(const gpu_tile_rows &rows, i64 most) const
    {
        const i64 given = rows.key_counts ? rows.key_counts[member * rows.key_count_step] : most;
        return given < 0 ? 0 : lesser(given, most);
    }

    template <class Visit> DEVICE void for_each_column(Visit visit) const
    {
        for (i64 column = lane; column < width; column += lanes) {
            visit(column);
        }
    }
};

template <class Visit> DEVICE void for_each_row(const gpu_tile_rows &rows, Visit visit)
{
    const int shift = rows.lanes.count_log2, lanes = 1 << shift;
    for (i64 at = first_thread(); at - threadIdx.x < rows.count << shift; at += all_threads()) {
        const i64 number = lesser(at >> shift, rows.count - 1), plane = number / rows.length;
        const i64 member = plane / rows.heads;
        visit(Row{member, plane - member * rows.heads, number - plane * rows.length,
                  number * rows.width, number == at >> shift ? rows.width : 0,
                  (int)threadIdx.x & (lanes - 1), lanes});
    }
}

template <class C> DEVICE void convey(const gpu_convey_args &args)
{
    const gpu_array operand = {args.operand.data, args.dtype, args.bits};
    for_each_row(args.rows, [&](const Row &row) {
        C *dense = (C *)args.dense + row.start;
        const i64 first = row.in(args.operand), step = args.operand.column;
        const bool is_used = row.place < row.key_count(args.rows, args.rows.length);
        if (args.to_operand) {
            row.for_each_column(
                [=](i64 i) { store_value<C>(operand, first + i * step, dense[i]); });
        } else {
            row.for_each_column(
                [=](i64 i) { dense[i] = is_used ? load_value<C>(operand, first + i * step) : 0; });
        }
    });
}

/* Scales and masks the row's products, and gives the highest. */
template <class C> DEVICE C make_scores(const gpu_weigh_args &args, const Row &row, C *scores)
{
    const gpu_array mask = {args.mask.data, args.mask_dtype, args.mask_bits};
    const bool picks = mask.dtype == TN_BOOL, adds = mask.data && !picks;
    const i64 first = row.in(args.mask);
    const i64 seen =
        row.key_count(args.rows, args.keys) - (args.causal ? args.later - row.place : 0);
    C most = -INFINITY;
    row.for_each_column([&](i64 key) {
        const i64 at = first + key * args.mask.column;
        const bool hidden = key >= seen || (picks && !((const u8 *)mask.data)[at]);
        const C score =
            hidden ? -INFINITY : scores[key] * (C)args.scale + (adds ? load_value<C>(mask, at) : 0);
        scores[key] = score;
        most = fmax(most, score);
    });
    return across_lanes(args.rows.lanes, most, [](C a, C b) { return fmax(a, b); });
}

/* A row whose keys are all hidden gets weights of 0. */
template <class C> DEVICE void weigh(const gpu_weigh_args &args)
{
    for_each_row(args.rows, [&](const Row &row) {
        C *scores = (C *)args.scores + row.start;
        const C most = make_scores(args, row, scores), shift = most == -INFINITY ? 0 : most;
        C total = 0;
        row.for_each_column([&](i64 key) { total += scores[key] = exp(scores[key] - shift); });
        total = sum_of_lanes(args.rows.lanes, total);
        const C share = total == 0 ? 0 : 1 / total;
        row.for_each_column([&](i64 key) { scores[key] *= share; });
        if (!args.gradients) {
            return;
        }
        C *gradients = (C *)args.gradients + row.start, expected = 0;
        row.for_each_column([&](i64 key) { expected += scores[key] * gradients[key]; });
        expected = sum_of_lanes(args.rows.lanes, expected);
        row.for_each_column([&](i64 key) {
            gradients[key] = scores[key] * (gradients[key] - expected) * (C)args.scale;
        });
    });
}

GPU_FOR_COMPUTE(convey, gpu_convey_args, convey)
GPU_FOR_COMPUTE(weigh, gpu_weigh_args, weigh)
