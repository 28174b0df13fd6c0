/* linear with a q8 or q4 matrix whose groups are all whole and aligned, with one scale each. */
#define GPU_WOULD_SPILL 1
#include "quantized.cuh"

/* Value `i` of a q8 or q4 group. It is put under the exponent of 2^23, since converting an int
 * takes eight times as long as an addition. */
template <int Width> DEVICE f32 int_value(Unsigned<Width> codes, int i)
{
    constexpr u32 half = 1U << (Width - 1), signs = Width == 8 ? 0x80808080U : 0x88888888U;
    const u32 word = (u32)((u64)codes >> (i * Width / 32 * 32)) ^ signs;
    return same_bits<f32>(0x4b000000U | (word >> (i * Width % 32) & (2 * half - 1))) -
           (f32)((1U << 23) + half);
}

/* 32 threads take several rows of the matrix at once, and read x once for all of them. Each loads
 * `depth` groups of every row before it uses the first, which hides the memory's latency. */
template <class T, int Width> DEVICE void linear_of_ints(const gpu_quantized_args &args)
{
    using C = Value<T>;
    constexpr int lanes_log2 = 5, lanes = 1 << lanes_log2, height = GPU_QUANTIZED_HEIGHT, depth = 4;
    const u32 groups_per_block = args.block / V;
    const i64 tasks = (args.rows + height - 1) / height * args.x_rows;
    for (i64 at = first_thread(); at - threadIdx.x < tasks * lanes; at += all_threads()) {
        const i64 top = at / lanes / args.x_rows * height, x_row = at / lanes % args.x_rows;
        C totals[height] = {};
        ROLLED for (u32 start = threadIdx.x % lanes; start < args.groups; start += lanes * depth)
        {
            Unsigned<Width> codes[depth][height];
            f32 scales[depth][height];
            Chunk<T, V> x[depth];
            UNROLLED for (int d = 0; d < depth; d++)
            {
                const u32 number = lesser(start + d * lanes, args.groups - 1);
                const u32 block = number / groups_per_block;
                x[d] = Chunk<T, V>::load(args.x, {x_row * args.x_stride + number * V, 1, V, true});
                UNROLLED for (int r = 0; r < height; r++)
                {
                    const i64 row = lesser(top + r, args.rows - 1);
                    const u8 *bytes = (const u8 *)args.values.data + row * args.byte_stride;
                    codes[d][r] = ((const Unsigned<Width> *)bytes)[number];
                    scales[d][r] = ((const f32 *)args.scales.data)[row * args.scale_stride + block];
                }
            }
            UNROLLED for (int d = 0; d < depth; d++)
            {
                if (d == 0 || start + d * lanes < args.groups) {
                    UNROLLED for (int i = 0; i < height * V; i++)
                    {
                        const int r = i % height;
                        totals[r] += x[d][i / height] *
                                     (int_value<Width>(codes[d][r], i / height) * scales[d][r]);
                    }
                }
            }
        }
        UNROLLED for (int r = 0; r < height; r++)
        {
            store_sum<T>(args, x_row, top + r, lanes_log2, totals[r]);
        }
    }
}

template <class T> DEVICE void quantized_linear_dense(const gpu_quantized_args &args)
{
    args.values.bits == 8 ? linear_of_ints<T, 8>(args) : linear_of_ints<T, 4>(args);
}

GPU_FOR_FLOATS(quantized_linear_dense, gpu_quantized_args, quantized_linear_dense)
