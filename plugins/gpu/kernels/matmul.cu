/* The plugin's own matrix product, for ints and for machines without a BLAS library. A block makes
 * one tile of the result, and each thread a square of it. */
#include "element.cuh"

constexpr int DEPTH = 16; /* of the slices of a and b that are in shared memory at once */
constexpr int STEPS = 4;  /* of those that are unrolled: more would not fit the registers */
constexpr int SQUARE = 4;
constexpr int LOADS = GPU_TILE * DEPTH / GPU_BLOCK;
static_assert(GPU_TILE / SQUARE * (GPU_TILE / SQUARE) == GPU_BLOCK, "the squares fill the tile");

template <class C> struct alignas(GPU_VECTOR_BYTES) Edge {
    C at[SQUARE];
};

/* One spare edge a row keeps writes down a column in different banks. */
template <class C> using Slice = Edge<C>[DEPTH][GPU_TILE / SQUARE + 1];

/* A tile's rows of a, or its columns of b, on their way to shared memory. Neighbouring threads read
 * along whichever axis is contiguous. */
template <class C> struct Panel {
    gpu_array from;
    i64 first, edge_stride, depth_stride;
    int edge;
    C held[LOADS];

    DEVICE void place(int load, int &across, int &deep) const
    {
        const int slot = load * GPU_BLOCK + (int)threadIdx.x;
        across = depth_stride == 1 ? slot / DEPTH : slot % GPU_TILE;
        deep = depth_stride == 1 ? slot % DEPTH : slot / GPU_TILE;
    }

    DEVICE void fetch(i64 begin, i64 end)
    {
        UNROLLED for (int i = 0, across, deep; i < LOADS; i++)
        {
            place(i, across, deep);
            const i64 at = first + across * edge_stride + (begin + deep) * depth_stride;
            held[i] = across < edge && begin + deep < end ? load_value<C>(from, at) : 0;
        }
    }

    DEVICE void publish(Slice<C> &slice) const
    {
        UNROLLED for (int i = 0, across, deep; i < LOADS; i++)
        {
            place(i, across, deep);
            slice[deep][across / SQUARE].at[across % SQUARE] = held[i];
        }
    }
};

struct Corner {
    i64 batch[2], row, column;

    DEVICE i64 in(const gpu_matrix &matrix, i64 down, i64 across) const
    {
        return batch[0] * matrix.batch[0] + batch[1] * matrix.batch[1] + down * matrix.row +
               across * matrix.column;
    }
};

/* A slice's products are added up apart from the running sums, which rounds far less over a long k.
 */
template <class C>
DEVICE void accumulate(C (&sums)[SQUARE * SQUARE], const Slice<C> &a, int down, const Slice<C> &b,
                       int across)
{
    C few[SQUARE * SQUARE] = {};
    ROLLED for (int first = 0; first < DEPTH; first += STEPS)
    {
        UNROLLED for (int step = 0; step < STEPS; step++)
        {
            const Edge<C> rows = a[first + step][down], columns = b[first + step][across];
            UNROLLED for (int i = 0; i < SQUARE * SQUARE; i++)
            {
                few[i] += rows.at[i / SQUARE] * columns.at[i % SQUARE];
            }
        }
    }
    UNROLLED for (int i = 0; i < SQUARE * SQUARE; i++)
    {
        sums[i] += few[i];
    }
}

template <class C> DEVICE void multiply_tile(const gpu_product &args, const Corner &corner)
{
    __shared__ Slice<C> a_slice, b_slice;
    const auto array = [&](const gpu_matrix &of) {
        return gpu_array{of.data, args.dtype, args.bits};
    };
    const int rows = (int)lesser<i64>(GPU_TILE, args.m - corner.row);
    const int columns = (int)lesser<i64>(GPU_TILE, args.n - corner.column);
    const int down = threadIdx.x / (GPU_TILE / SQUARE), across = threadIdx.x % (GPU_TILE / SQUARE);
    Panel<C> a = {
        array(args.a), corner.in(args.a, corner.row, 0), args.a.row, args.a.column, rows, {}};
    Panel<C> b = {
        array(args.b), corner.in(args.b, 0, corner.column), args.b.column, args.b.row, columns, {}};
    C sums[SQUARE * SQUARE] = {};

    /* The next slices load while the threads work on these. */
    ROLLED for (i64 next = 0; next < args.k + DEPTH; next += DEPTH)
    {
        a.fetch(next, args.k);
        b.fetch(next, args.k);
        if (next > 0 && down * SQUARE < rows && across * SQUARE < columns) {
            accumulate(sums, a_slice, down, b_slice, across);
        }
        __syncthreads();
        a.publish(a_slice);
        b.publish(b_slice);
        __syncthreads();
    }

    UNROLLED for (int i = 0; i < SQUARE * SQUARE; i++)
    {
        const i64 row = corner.row + down * SQUARE + i / SQUARE;
        const i64 column = corner.column + across * SQUARE + i % SQUARE;
        if (row < args.m && column < args.n) {
            const C bias = args.bias.data
                               ? load_value<C>(array(args.bias), corner.in(args.bias, row, column))
                               : 0;
            store_value<C>(array(args.c), corner.in(args.c, row, column), sums[i] + bias);
        }
    }
}

template <class C> DEVICE void matmul(const gpu_product &args)
{
    const i64 across = (args.n + GPU_TILE - 1) / GPU_TILE,
              down = (args.m + GPU_TILE - 1) / GPU_TILE;
    const i64 tiles = across * down * args.batch[0] * args.batch[1];
    for (i64 tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        const i64 matrix = tile / (across * down);
        multiply_tile<C>(args, {{matrix / args.batch[1], matrix % args.batch[1]},
                                tile / across % down * GPU_TILE,
                                tile % across * GPU_TILE});
    }
}

GPU_FOR_COMPUTE(matmul, gpu_product, matmul)
GPU_INSTANCE(matmul, gpu_product, matmul, u32)
GPU_INSTANCE(matmul, gpu_product, matmul, u64)
