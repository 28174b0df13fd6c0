/* A stable merge sort of each line. Elements become unsigned keys, so one set of kernels serves
 * every dtype, and ties are broken by place. */
#include "lines.cuh"

/* Of a dtype of up to 32 bits, the low half is the whole key. */
DEVICE u64 key_of(const gpu_sort_args &args, i64 at)
{
    const gpu_array &x = args.lines.x;
    u64 key;
    if ((TN_DTYPES_FLOAT >> x.dtype & 1) == 0) {
        key = load_bits(x, at) ^ (u64)is_signed_int(x.dtype) << (x.bits - 1);
    } else if (x.bits == 64) {
        key = order_key(load_value<f64>(x, at), x.dtype);
    } else {
        key = order_key(load_value<f32>(x, at), x.dtype);
    }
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

/* A key and its place, ordered by both. A key of 32 bits shares a word with its place. */
template <class Key> struct Entry;

template <> struct Entry<u32> {
    u64 both;

    DEVICE static Entry of(u64 key, u32 place)
    {
        return {key << 32 | place};
    }
    DEVICE static Entry either(bool first, Entry a, Entry b)
    {
        return {first ? a.both : b.both};
    }
    DEVICE u64 key() const
    {
        return both >> 32;
    }
    DEVICE u32 place() const
    {
        return (u32)both;
    }
    DEVICE bool after(Entry other) const
    {
        return both > other.both;
    }
};

template <> struct Entry<u64> {
    u64 whole, at;

    DEVICE static Entry of(u64 key, u32 place)
    {
        return {key, place};
    }
    DEVICE static Entry either(bool first, Entry a, Entry b)
    {
        return {first ? a.whole : b.whole, first ? a.at : b.at};
    }
    DEVICE u64 key() const
    {
        return whole;
    }
    DEVICE u32 place() const
    {
        return (u32)at;
    }
    DEVICE bool after(Entry other) const
    {
        return whole > other.whole || (whole == other.whole && at > other.at);
    }
};

/* Gaps keep threads whose slots are 8 apart in different banks. */
DEVICE u32 spaced(u32 slot)
{
    return slot + slot / GPU_SORT_SHARE;
}

/* Up to three stages of a bitonic merge, in registers: those that pair slots whose numbers differ
 * in bit `top`, down to bit `low`. The bit `downward` of a slot's number says that it sorts
 * downward. */
template <class E> DEVICE void merge_stages(E *tile, u32 slots, int top, int low, u32 downward)
{
    static_assert(GPU_SORT_SHARE == 8 && GPU_SORT_TILE == 8 * GPU_BLOCK, "a thread has 3 bits");
    const u32 first = (threadIdx.x >> low << (low + 3)) | (threadIdx.x & ((1U << low) - 1));
    if (first >= slots) {
        return;
    }
    E held[8];
    UNROLLED for (int i = 0; i < 8; i++)
    {
        held[i] = tile[spaced(first + (i << low))];
    }
    UNROLLED for (int bit = 2; bit >= 0; bit--)
    {
        UNROLLED for (int i = 0; i < 8; i++)
        {
            const int j = i | 1 << bit;
            if (i != j && low + bit <= top) {
                const E a = held[i], b = held[j];
                const bool swap = a.after(b) != (((first + (i << low)) & downward) != 0);
                held[i] = E::either(swap, b, a);
                held[j] = E::either(swap, a, b);
            }
        }
    }
    UNROLLED for (int i = 0; i < 8; i++)
    {
        tile[spaced(first + (i << low))] = held[i];
    }
}

/* Sorts each aligned run of 2^run_log2 slots. */
template <class E> DEVICE void bitonic_sort(E *tile, int run_log2, u32 slots)
{
    for (int size_log2 = 1; size_log2 <= run_log2; size_log2++) {
        for (int top = size_log2 - 1; top >= 0; top -= 3) {
            merge_stages(tile, slots, top, top > 2 ? top - 2 : 0,
                         size_log2 < run_log2 ? 1U << size_log2 : 0);
            __syncthreads();
        }
    }
}

/* Makes the first runs, `parts` to a line. Short ones share a tile, and padding sorts last. */
template <class Key> DEVICE void sort_tiles(const gpu_sort_args &args)
{
    __shared__ Entry<Key> tile[GPU_SORT_TILE + GPU_SORT_TILE / GPU_SORT_SHARE];
    const gpu_lines &lines = args.lines;
    const int run_log2 = 63 - __clzll(args.run);
    const u32 run = (u32)args.run, per_tile = GPU_SORT_TILE >> run_log2;
    const i64 runs = lines.count * lines.parts;
    for (i64 first = (i64)blockIdx.x * per_tile; first < runs; first += (i64)gridDim.x * per_tile) {
        const u32 slots = (u32)lesser<i64>(per_tile, runs - first) * run;
        const i64 first_line = first / lines.parts, begin = first % lines.parts * run;
        for (u32 slot = threadIdx.x; slot < slots; slot += GPU_BLOCK) {
            const i64 from = line_start(lines, first_line + (slot >> run_log2), 0).from;
            const i64 place = begin + (slot & (run - 1));
            const u64 key =
                place < lines.length ? key_of(args, from + place * lines.step) : ~(u64)0;
            tile[spaced(slot)] = Entry<Key>::of(key, (u32)place);
        }
        __syncthreads();
        bitonic_sort(tile, run_log2, slots);
        for (u32 slot = threadIdx.x; slot < slots; slot += GPU_BLOCK) {
            const Entry<Key> entry = tile[spaced(slot)];
            const u32 rank = slot & (run - 1);
            if (rank < args.keep && begin + rank < lines.length) {
                emit(args, first_line + (slot >> run_log2), begin + rank, entry.key(),
                     entry.place());
            }
        }
        __syncthreads();
    }
}

GPU_INSTANCE(sort_tiles, gpu_sort_args, sort_tiles, u32)
GPU_INSTANCE(sort_tiles, gpu_sort_args, sort_tiles, u64)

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
GPU_KERNEL(merge_runs_u64, gpu_sort_args, u64)
{
    const gpu_lines &lines = args.lines;
    for (i64 task = first_thread(); task < lines.tasks; task += all_threads()) {
        const i64 pair = task / lines.span, first = task % lines.span * GPU_SORT_SHARE;
        const i64 line = pair / lines.parts, begin = pair % lines.parts * 2 * args.run;
        const i64 needed = lesser(args.run, args.keep), after = lines.length - begin - args.run;
        const i64 lefts = lesser(needed, lines.length - begin);
        const i64 rights = after > 0 ? lesser(needed, after) : 0;
        const i64 end = lesser(first + GPU_SORT_SHARE, lesser(lefts + rights, args.keep));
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
