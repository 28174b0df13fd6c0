/* Kernels that follow indices, which are operand 2. The walk leaves out the indexed axis of the
 * operand that they point into: its size and stride are the `limits`. */
#define GPU_WOULD_SPILL 1
#include "walk.cuh"

/* A chunk's index, and the offset that it adds. They are not valid if it is out of range. */
struct Jump {
    i64 index, offset;
    bool valid;
};

DEVICE Jump follow(const gpu_map_args &args, const Place &place)
{
    const i64 given = ((const i64 *)args.operands[2].data)[place.at[2]];
    const i64 index = checked_index(given, args.limits[0], args.report);
    return {index, index * args.limits[1], index >= 0};
}

template <class T, int V> DEVICE void fetch(const gpu_map_args &args)
{
    for_each_chunk<V, GPU_MOVE_DEPTH>(
        args.walk,
        [&](const Place &place) {
            const Jump jump = follow(args, place);
            Run run = place.in(args.walk, 1);
            run.at += jump.offset;
            return jump.valid ? Chunk<T, V>::load(args.operands[1], run) : Chunk<T, V>();
        },
        [&](const Chunk<T, V> &chunk, const Place &place) {
            chunk.store(args.operands[0].data, {place.at[0], 1, place.count});
        });
}

template <class T> DEVICE void gather(const gpu_map_args &args)
{
    fetch<T, 1>(args);
}

/* For rows whose elements share one index. */
template <class T> DEVICE void take_rows(const gpu_map_args &args)
{
    fetch<T, vector_width<T>>(args);
}

template <class T, class Write> DEVICE void spread(const gpu_map_args &args, Write write)
{
    for_each_chunk<1, GPU_MOVE_DEPTH>(
        args.walk,
        [&](const Place &place) { return ((const T *)args.operands[1].data)[place.at[1]]; },
        [&](T value, const Place &place) {
            const Jump jump = follow(args, place);
            if (jump.valid) {
                write(place.at[0] + jump.offset, jump.index, value, place);
            }
        });
}

/* The last value for a place wins, as in NumPy. Operand 3's offset is a value's turn, and its data
 * is the latest turn at each place of the output, or for index_assign at each index. `parameter`
 * counts the passes still to come: one clears the turns, one finds the latest, and one writes. */
template <class T> DEVICE void scatter(const gpu_map_args &args)
{
    u32 *latest = (u32 *)args.operands[3].data;
    spread<T>(args, [&](i64 at, i64 index, T value, const Place &place) {
        const i64 contested = args.op == TN_OP_INDEX_ASSIGN ? index : at;
        if (args.parameter == 2) {
            latest[contested] = 0;
        } else if (args.parameter == 1) {
            atomicMax(&latest[contested], (u32)place.at[3]);
        } else if (!latest || latest[contested] == place.at[3]) {
            ((T *)args.operands[0].data)[at] = value;
        }
    });
}

template <class T> DEVICE void scatter_add(const gpu_map_args &args)
{
    using Atomic = Choose<std::is_same_v<T, u64>, unsigned long long, T>;
    spread<Atomic>(args, [&](i64 at, i64, Atomic value, const Place &) {
        atomicAdd((Atomic *)args.operands[0].data + at, value);
    });
}

GPU_FOR_SIZES(gather, gpu_map_args, gather)
GPU_FOR_SIZES(take_rows, gpu_map_args, take_rows)
GPU_FOR_SIZES(scatter, gpu_map_args, scatter)
GPU_FOR_COMPUTE(scatter_add, gpu_map_args, scatter_add)
GPU_INSTANCE(scatter_add, gpu_map_args, scatter_add, u32)
GPU_INSTANCE(scatter_add, gpu_map_args, scatter_add, u64)

GPU_KERNEL(nonzero_u8, gpu_nonzero_args, u8)
{
    for (i64 at = first_thread(); at < args.count; at += all_threads()) {
        if (args.mask[at]) {
            i64 *coordinates = args.out + (args.totals[at] - 1) * args.rank;
            u64 rest = at;
            ROLLED for (int axis = args.rank - 1; axis >= 0; axis--)
            {
                coordinates[axis] = (i64)(rest % (u64)args.dims[axis]);
                rest /= (u64)args.dims[axis];
            }
        }
    }
}
