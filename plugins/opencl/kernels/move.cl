/* Kernels that move or convert elements. */

/* assign copies x. where picks y or z by x. */
KERNEL(move)
{
    if (get_global_id(0) >= a->count) {
        return;
    }
    constant operand_arguments *o = a->operands;
    long4 at = places_of(a, get_global_id(0));
    ulong bits = load_bits(&o[1], x, at.s1);
    if (a->op == TN_OP_WHERE) {
        bits = bits ? load_bits(&o[2], y, at.s2) : load_bits(&o[3], z, at.s3);
    }
    store_bits(&o[0], out, at.s0, bits);
}

/* take and gather. The strides of x leave out the indexed axis, which is `along` long with a stride
 * of `step`. z[0] is set if an index is out of range. */
KERNEL(pick)
{
    if (get_global_id(0) >= a->count) {
        return;
    }
    constant operand_arguments *o = a->operands;
    long4 at = places_of(a, get_global_id(0));
    long index = ((global const long *)y)[at.s2];
    index += index < 0 ? a->along : 0;
    if (index < 0 || index >= a->along) {
        atomic_or((global int *)z, 1);
    } else {
        store_bits(&o[0], out, at.s0, load_bits(&o[1], x, at.s1 + index * a->step));
    }
}

long saturate_to(constant operand_arguments *o, float value)
{
    long top = ~0UL >> (64 - 8 * o->bytes + is_signed(o->dtype));
    long bottom = is_signed(o->dtype) ? -top - 1 : 0;
    if (isnan(value)) {
        return 0;
    }
    return value >= 0x1p63f ? top : value <= -0x1p63f ? bottom : clamp((long)value, bottom, top);
}

/* Between f32, bool and the ints but u64. */
KERNEL(convert)
{
    if (get_global_id(0) >= a->count) {
        return;
    }
    constant operand_arguments *o = a->operands;
    long4 at = places_of(a, get_global_id(0));
    ulong bits;
    if (o[1].dtype == TN_F32) {
        /* By its bits, so that a subnormal is true on a device that flushes them. */
        float value = load_real(&o[1], x, at.s1);
        bits = o[0].dtype == TN_F32    ? as_uint(value)
               : o[0].dtype == TN_BOOL ? as_uint(value) << 1 != 0
                                       : saturate_to(&o[0], value);
    } else {
        long value = load_int(&o[1], x, at.s1);
        bits = o[0].dtype == TN_F32    ? as_uint(convert_float_rte(value))
               : o[0].dtype == TN_BOOL ? value != 0
                                       : value;
    }
    store_bits(&o[0], out, at.s0, bits);
}
