/* A stable merge sort of each line. Elements become 64-bit keys, so one set of kernels serves every
 * dtype, and ties are broken by place. */
#include "lines.cuh"

DEVICE u64 key_of(const gpu_sort_args &args, i64 at)
{
    const gpu_array &x = args.lines.x;
    const u64 key = x.dtype == TN_F64 ? order_key(load_value<f64>(x, at), x.dtype)
                    : (TN_DTYPES_FLOAT >> x.dtype & 1) != 0
                        ? order_key(load_value<f32>(x, at), x.dtype)
                        : order_key(load_value<i64>(x, at), x.dtype);
    return args.descending ? ~key : key;
}

/* Element number `rank` of a sorted line is the one that stood at `place`. It goes to the results
 * in the last pass, and before that to the next pass. */
DEVICE void emit(const gpu_sort_args &args, i64 line, i64 rank, u64 key, u32 place)
{
    const gpu_lines &lines = args.lines;
    if (args.keys) {
        args.keys[line * lines.length + rank] = key;
        args.places[line * lines.length + rank] = place;
        return;
    }
    const LineStart start = line_start(lines, line, args.keep);
    const i64 to = start.to + rank * lines.inner;
    if (args.values) {
        store_bits({args.values, lines.x.dtype, lines.x.bits}, to,
                   load_bits(lines.x, start.from + place * lines.step));
    }
    if (args.indices) {
        args.indices[to] = place;
    }
}

/* Sorts each aligned run of a tile. Every stage of the network compares in the same direction: the
 * first of a merge pairs mirrored slots. */
DEVICE void bitonic_sort(u64 *keys, u32 *places, u32 run, u32 slots)
{
    for (u32 size = 2; size <= run; size *= 2) {
        for (u32 half = size / 2; half > 0; half /= 2) {
            for (u32 pair = threadIdx.x; pair < slots / 2; pair += GPU_BLOCK) {
                const u32 low = 2 * pair - (pair & (half - 1));
                const u32 high = low ^ (2 * half == size ? size - 1 : half);
                const u64 a = keys[low], b = keys[high];
                const u32 a_place = places[low], b_place = places[high];
                if (a > b || (a == b && a_place > b_place)) {
                    keys[low] = b;
                    keys[high] = a;
                    places[low] = b_place;
                    places[high] = a_place;
                }
            }
            __syncthreads();
        }
    }
}

/* Makes the first runs, `parts` to a line. Short ones share a tile, and padding sorts last. */
GPU_KERNEL(sort_tiles_u64, gpu_sort_args)
{
    __shared__ u64 keys[GPU_SORT_TILE];
    __shared__ u32 places[GPU_SORT_TILE];
    const gpu_lines &lines = args.lines;
    const u32 run = (u32)args.run, per_tile = GPU_SORT_TILE / run;
    const i64 runs = lines.count * lines.parts;
    for (i64 first = (i64)blockIdx.x * per_tile; first < runs; first += (i64)gridDim.x * per_tile) {
        const u32 slots = (u32)lesser<i64>(per_tile, runs - first) * run;
        const i64 first_line = first / lines.parts, begin = first % lines.parts * run;
        for (u32 slot = threadIdx.x; slot < slots; slot += GPU_BLOCK) {
            const i64 from = line_start(lines, first_line + slot / run, 0).from;
            const i64 place = begin + slot % run;
            keys[slot] = place < lines.length ? key_of(args, from + place * lines.step) : ~(u64)0;
            places[slot] = (u32)place;
        }
        __syncthreads();
        bitonic_sort(keys, places, run, slots);
        for (u32 slot = threadIdx.x; slot < slots; slot += GPU_BLOCK) {
            if (slot % run < args.keep && begin + slot % run < lines.length) {
                emit(args, first_line + slot / run, begin + slot % run, keys[slot], places[slot]);
            }
        }
        __syncthreads();
    }
}

/* How many of the first `rank` elements of a merge come from the left run. */
DEVICE i64 merge_split(const u64 *left, i64 lefts, const u64 *right, i64 rights, i64 rank)
{
    i64 low = rank > rights ? rank - rights : 0, high = lesser(rank, lefts);
    while (low < high) {
        const i64 middle = (low + high) / 2;
        if (left[middle] <= right[rank - middle - 1]) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Merges runs in pairs, `parts` pairs to a line. A thread finds where its few outputs start in both
 * runs, and a pair has `span` such threads. */
GPU_KERNEL(merge_runs_u64, gpu_sort_args)
{
    const gpu_lines &lines = args.lines;
    for (i64 task = first_thread(); task < lines.tasks; task += all_threads()) {
        const i64 pair = task / lines.span, first = task % lines.span * GPU_MERGE_SHARE;
        const i64 line = pair / lines.parts, begin = pair % lines.parts * 2 * args.run;
        const i64 needed = lesser(args.run, args.keep), after = lines.length - begin - args.run;
        const i64 lefts = lesser(needed, lines.length - begin);
        const i64 rights = after > 0 ? lesser(needed, after) : 0;
        const i64 end = lesser(first + GPU_MERGE_SHARE, lesser(lefts + rights, args.keep));
        if (first >= end) {
            continue;
        }
        const u64 *left = args.from_keys + line * lines.length + begin, *right = left + args.run;
        const u32 *places = args.from_places + line * lines.length + begin;
        i64 i = merge_split(left, lefts, right, rights, first), j = first - i;
        ROLLED for (i64 rank = first; rank < end; rank++)
        {
            const bool from_left = j == rights || (i < lefts && left[i] <= right[j]);
            const i64 at = from_left ? i++ : args.run + j++;
            emit(args, line, begin + rank, left[at], places[at]);
        }
    }
}
