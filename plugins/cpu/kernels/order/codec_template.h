/* encode_BITS and decode_BITS, between ELEMENT, an int of BITS bits, and KEY. Included once for
 * each width, by keys.c. */
#define ENCODE CPU_JOIN(encode, BITS)
#define DECODE CPU_JOIN(decode, BITS)

/* NOLINTBEGIN(bugprone-signed-char-misuse): an i8 is a number */
static bool ENCODE(void *to, const void *from, int64_t count, ordering by)
{
    KEY *restrict keys = to, lost = 0;
    const ELEMENT *restrict elements = from;
    const KEY flip = (KEY)flipped_bits(by), infinity = (KEY)infinity_of(by.dtype);
    for (int64_t i = 0; !infinity && i < count; i++) {
        keys[i] = elements[i] ^ flip;
    }
    for (int64_t i = 0; BITS > 8 && infinity && i < count; i++) {
        const KEY bits = elements[i], magnitude = bits & TYPE_MAX(ELEMENT);
        const KEY number = bits < 0 ? -magnitude : magnitude;
        keys[i] = (magnitude > infinity ? infinity + 1 : number) ^ flip;
        lost |= -(KEY)(magnitude > infinity) | -(KEY)(bits == TYPE_MIN(ELEMENT));
    }
    return lost != 0;
}

static void DECODE(void *to, const void *from, int64_t count, ordering by)
{
    ELEMENT *restrict elements = to;
    const KEY *restrict keys = from, flip = (KEY)flipped_bits(by);
    const bool is_float = BITS > 8 && infinity_of(by.dtype) != 0;
    for (int64_t i = 0; i < count; i++) {
        const KEY key = keys[i] ^ flip;
        elements[i] = (ELEMENT)(is_float && key < 0 ? TYPE_MIN(ELEMENT) - key : key);
    }
}
/* NOLINTEND(bugprone-signed-char-misuse) */

#undef BITS
#undef ELEMENT
#undef KEY
