/* Reading and writing elements. The op and the dtypes are arguments that every work-item shares, and
 * not compile-time constants: a few general kernels keep the first use of a device short. */
#pragma OPENCL FP_CONTRACT OFF

#define KERNEL(name)                                                                               \
    kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void name(                      \
        constant arguments *a, global void *out, global void *x, global void *y, global void *z)

/* Where element number `index` of the output lies in each operand. */
long4 places_of(constant arguments *a, long index)
{
    constant operand_arguments *o = a->operands;
    long4 at = (long4)(o[0].offset, o[1].offset, o[2].offset, o[3].offset);
    for (int axis = a->rank - 1; axis >= 0; axis--) {
        long step = axis ? index % a->dims[axis] : index;
        index = axis ? index / a->dims[axis] : 0;
        at += step * (long4)(o[0].strides[axis], o[1].strides[axis], o[2].strides[axis],
                             o[3].strides[axis]);
    }
    return at;
}

ulong load_bits(constant operand_arguments *o, global const void *buffer, long at)
{
    if (o->is_immediate) {
        return o->immediate;
    }
    switch (o->bytes) {
    case 1:
        return ((global const uchar *)buffer)[at];
    case 2:
        return ((global const ushort *)buffer)[at];
    case 4:
        return ((global const uint *)buffer)[at];
    default:
        return ((global const ulong *)buffer)[at];
    }
}

void store_bits(constant operand_arguments *o, global void *buffer, long at, ulong bits)
{
    switch (o->bytes) {
    case 1:
        ((global uchar *)buffer)[at] = bits;
        break;
    case 2:
        ((global ushort *)buffer)[at] = bits;
        break;
    case 4:
        ((global uint *)buffer)[at] = bits;
        break;
    default:
        ((global ulong *)buffer)[at] = bits;
    }
}

bool is_signed(int dtype)
{
    return dtype == TN_I8 || dtype == TN_I16 || dtype == TN_I32 || dtype == TN_I64;
}

/* For any int but u64, and for bool. */
long load_int(constant operand_arguments *o, global const void *buffer, long at)
{
    ulong sign = is_signed(o->dtype) ? 1UL << (8 * o->bytes - 1) : 0;
    return (load_bits(o, buffer, at) ^ sign) - sign;
}

float load_real(constant operand_arguments *o, global const void *buffer, long at)
{
    return o->is_immediate ? as_float((uint)o->immediate) : ((global const float *)buffer)[at];
}
