/* Fused chains of elementwise ops. Each thread runs the program in the arguments on a few elements.
 * All threads take the same branches, and the ops are those of the other kernels. */
#define GPU_WOULD_SPILL 1
#include "arithmetic.cuh"
#include "convert.cuh"
#include "functions.cuh"
#include "fused_memory.cuh"

template <class C, class Word> DEVICE C from_word(Word word)
{
    return same_bits<C>((Bits<C>)word);
}

/* The inputs of a step as values of C. The results take the place of the first. */
template <class C, class Word> struct Operands {
    Lanes<Word> &a, &b;

    template <class Function> DEVICE void binary(Function function)
    {
        a.set([&](int i) {
            return same_bits<Bits<C>>((C)function(from_word<C>(a.at[i]), from_word<C>(b.at[i])));
        });
    }

    template <class Function> DEVICE void unary(Function function)
    {
        binary([&](C x, C) { return function(x); });
    }

    /* The same with one copy of a long function, which gives a Word. The lanes rotate past it. */
    template <class Function> DEVICE void rotate(Function function)
    {
        constexpr int last = Lanes<Word>::count - 1;
        ROLLED for (int turn = 0; turn <= last; turn++)
        {
            const Word result = (Word)function(from_word<C>(a.at[0]), from_word<C>(b.at[0]));
            a.set([&](int i) { return i < last ? a.at[i + 1] : result; });
            b.set([&](int i) { return b.at[i < last ? i + 1 : i]; });
        }
    }

    template <class Function> DEVICE void long_binary(Function function)
    {
        rotate([&](C x, C y) { return same_bits<Bits<C>>((C)function(x, y)); });
    }
};

/* From the bits of a dtype to those of the type in which it computes. Ints compute in a Word. */
template <class Word> DEVICE void widen(Lanes<Word> &lanes, const gpu_step &step)
{
    if (step.dtype == TN_F16) {
        lanes.set([&](int i) { return same_bits<u32>(decode<f16>((u16)lanes.at[i])); });
    } else if (step.dtype == TN_BF16) {
        lanes.set([&](int i) { return same_bits<u32>(decode<bf16>((u16)lanes.at[i])); });
    } else if (is_signed_int(step.dtype)) {
        const int spare = 8 * sizeof(Word) - step.bits;
        lanes.set([&](int i) { return (std::make_signed_t<Word>)(lanes.at[i] << spare) >> spare; });
    }
}

template <class T, class Word> DEVICE void round_to(Lanes<Word> &lanes)
{
    UNROLLED for (int i = 0; i < Lanes<Word>::count; i += 2)
    {
        const u32 both =
            encode_pair<T>(from_word<f32>(lanes.at[i]), from_word<f32>(lanes.at[i + 1]));
        lanes.at[i] = both & 0xffff;
        lanes.at[i + 1] = both >> 16;
    }
}

/* The way back, which rounds or wraps. */
template <class Word> DEVICE void narrow(Lanes<Word> &lanes, int dtype, int bits)
{
    if (dtype == TN_F16) {
        round_to<f16>(lanes);
    } else if (dtype == TN_BF16) {
        round_to<bf16>(lanes);
    } else {
        const Word mask = ~(Word)0 >> (8 * sizeof(Word) - bits);
        lanes.set([&](int i) { return lanes.at[i] & mask; });
    }
}

/* Leaves what `narrow` takes. Between f32 and the halves, that is the input itself. */
template <class C, class Word> DEVICE void cast(const gpu_step &step, Operands<C, Word> &operands)
{
    const gpu_array to = {nullptr, step.op, step.flag};
    const bool to_ints = (TN_DTYPES_BITWISE >> to.dtype & 1) != 0;
    if (std::is_same_v<C, f32> && !to_ints && to.dtype != TN_F64) {
        return;
    }
    operands.rotate([&](C value, C) -> u64 {
        const auto source = as_source((Choose<is_float<C>, C, i64>)value, step.dtype);
        if (to_ints) {
            return to_int(source, to);
        }
        if (sizeof(Word) == 8 && to.dtype == TN_F64) {
            return same_bits<u64>(to_float<f64>(source));
        }
        return same_bits<u32>(to.dtype == TN_F32 ? to_float<f32>(source) : to_odd(source));
    });
}

template <class C, bool Rare, class Word>
DEVICE void compute_in(const gpu_step &step, Lanes<Word> &a, Lanes<Word> &b)
{
    Operands<C, Word> operands = {a, b};
    if (step.kind == GPU_STEP_ARITHMETIC) {
        arithmetic_op<C>(step.op, operands, 0);
    } else if (step.kind == GPU_STEP_COMPARE) {
        a.set([&](int i) {
            return are_related(step.op, step.flag, from_word<C>(a.at[i]), from_word<C>(b.at[i]));
        });
    } else if (step.kind == GPU_STEP_CAST) {
        cast(step, operands);
    } else if constexpr (is_float<C>) {
        if (step.kind == GPU_STEP_COMMON) {
            common_op<C>(step.op, step.flag, operands);
        } else if constexpr (Rare) {
            operands.long_binary([&](C x, C y) { return rare_function(step.op, x, y); });
        }
    }
}

template <bool Rare, class Word>
DEVICE void compute(const gpu_step &step, Lanes<Word> &a, Lanes<Word> &b)
{
    const bool is_f32 = step.dtype == TN_F32;
    if (!is_f32 && step.first != GPU_SLOT_IMMEDIATE) {
        widen(a, step);
    }
    if (!is_f32 && step.second != GPU_SLOT_IMMEDIATE && step.second != GPU_SLOT_NONE) {
        widen(b, step);
    }
    if (is_f32 || (TN_DTYPES_HALF >> step.dtype & 1) != 0) {
        compute_in<f32, Rare>(step, a, b);
    } else if (is_signed_int(step.dtype)) {
        compute_in<std::make_signed_t<Word>, Rare>(step, a, b);
    } else if (step.dtype != TN_F64) {
        compute_in<Word, Rare>(step, a, b);
    } else if constexpr (sizeof(Word) == 8) {
        compute_in<f64, Rare>(step, a, b);
    }
    if (step.kind == GPU_STEP_CAST) {
        narrow(a, step.op, step.flag);
    } else if (!is_f32 && step.kind != GPU_STEP_COMPARE) {
        narrow(a, step.dtype, step.bits);
    }
}

template <class Word> DEVICE void fetch(Lanes<Word> &to, int slot, u64 immediate)
{
    if (slot == GPU_SLOT_IMMEDIATE) {
        to.set([&](int) { return (Word)immediate; });
    } else if (slot < GPU_FUSED_REGISTERS) {
        read_register(to, slot);
    }
}

template <class Word, bool Rare> DEVICE void run_program(const gpu_fused_args &args, u32 first)
{
    preload<Word>(args, first);
    Lanes<Word> latest = {};
    u32 condition = 0;
    ROLLED for (int number = 0; number < args.step_count; number++)
    {
        const gpu_step step = args.steps[number];
        Lanes<Word> second = latest;
        fetch(second, step.second, step.immediate);
        fetch(latest, step.first, step.immediate);
        if (step.kind <= GPU_STEP_CAST) {
            compute<Rare>(step, latest, second);
        } else if (step.kind == GPU_STEP_STORE) {
            store(latest, args.walk, args.operands[step.op], first);
        } else if (step.kind == GPU_STEP_LOAD) {
            load(latest, args.walk, args.operands[step.op], first);
        } else if (step.kind == GPU_STEP_SELECT) {
            latest.set(
                [&](int i) { return (condition >> i & 1) != 0 ? latest.at[i] : second.at[i]; });
        } else {
            condition = 0;
            UNROLLED for (int i = 0; i < Lanes<Word>::count; i++)
            {
                condition |= (u32)(latest.at[i] != 0) << i;
            }
        }
        if (step.keep != GPU_SLOT_NONE) {
            write_register(step.keep, latest);
        }
    }
}

template <class Word, bool Rare> DEVICE void run_all(const gpu_fused_args &args)
{
    constexpr u32 per_block = GPU_BLOCK * depth;
    ROLLED for (u32 first = blockIdx.x * per_block + threadIdx.x; first < args.walk.chunks;
                first += gridDim.x * per_block)
    {
        run_program<Word, Rare>(args, first);
    }
}

/* The rare functions and the 64-bit dtypes need many registers, so most chains do without them. */
template <class Word> DEVICE void fused(const gpu_fused_args &args)
{
    run_all<Word, false>(args);
}

template <class Word> DEVICE void fused_rare(const gpu_fused_args &args)
{
    run_all<Word, true>(args);
}

GPU_INSTANCE(fused, gpu_fused_args, fused, u32)
GPU_INSTANCE(fused_rare, gpu_fused_args, fused_rare, u32)
GPU_INSTANCE(fused_rare, gpu_fused_args, fused_rare, u64)
