/* Configuring compiles this, to learn whether a toolchain can compile the kernels at all. It has
 * what they ask of one: the vendor's headers, an argument by value, halves, shuffles and the
 * device's mathematical library. */
#include "platform.cuh"

struct probe_args {
    uint16_t *values;
};

GPU_KERNEL(probe, probe_args, float)
{
    const float value = half_to_float(args.values[first_thread()]);
    args.values[first_thread()] = float_to_half(erff(GPU_SHUFFLE_XOR(value, 1)));
}
