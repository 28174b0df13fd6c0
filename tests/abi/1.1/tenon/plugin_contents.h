/* Constant weights: an optional part of the plugin ABI, since 1.1. Read <tenon/plugin.h> first.
 *
 * A kernel or a group may attach what it derived from an input, such as a packed copy of a weight,
 * to that input's contents. Later calls on the same contents get it back. The core owns the memory
 * and knows when it is stale, so a plugin needs no cache of its own:
 *
 *     static tn_status pack(const tn_call *call, const tn_attachment *wanted, void *buffer)
 *     {
 *         return acme_pack(call->context->stream, buffer, wanted->source);
 *     }
 *
 *     static tn_status linear(const tn_call *call)
 *     {
 *         const tn_operand *weight = call->inputs[1];
 *         tn_attachment wanted = {
 *             .size = sizeof wanted, .source = weight, .key = "tiles", .key_bytes = 5,
 *             .bytes = acme_packed_bytes(weight), .fill = pack, .replaces_source = true,
 *         };
 *         void *packed = NULL;
 *         tn_status status = host->contents->attach(call, &wanted, &packed);
 *         if (status != TN_OK) {
 *             return status;
 *         }
 *         return packed ? acme_linear_packed(call, packed) : acme_linear(call);
 *     }
 *
 * Any call may be given no attachment, and must then give the same bits without one. The core
 * drops attachments on a write, a release, a trim or a want of memory.
 *
 * Check TN_HAS_FIELD(host, tn_host, contents) first, if the plugin is to load into a 1.0 host.
 */
#ifndef TENON_PLUGIN_CONTENTS_H
#define TENON_PLUGIN_CONTENTS_H

#include <tenon/plugin.h>

TN_BEGIN_DECLS

/* Names the bytes of a buffer at one time. In one process, equal names mean equal bytes. This
 * struct has no padding and never grows, so its bytes may go into a key. */
typedef struct tn_contents {
    uint64_t identity; /* never given twice, even if the buffer is reused; 0 is "unknown" */
    uint64_t version;  /* changes with every write */
} tn_contents;

/* What a call asks for. Two calls share an attachment if they agree in the source's contents and
 * view, in the key and in the size. */
typedef struct tn_attachment {
    uint32_t size;
    /* Whether a call that has it reads the source no more. If the source is mapped from a file,
     * the core then gives up those pages, so that the weight is not resident twice. */
    bool replaces_source;
    /* Asks for the attachment only if the source is mapped from a file. It suits a call that gains
     * no speed from the attachment, but would bring the source's pages back by reading them. */
    bool only_if_mapped;
    const tn_operand *source; /* an input of the call, or any view of that input's elements */
    /* All else that the attachment depends on, such as its layout. The core copies these bytes. If
     * it is derived from a second input too, put that input's tn_contents here, and ask for no
     * attachment if those contents are unknown. */
    const void *key;
    size_t key_bytes;
    size_t bytes; /* not 0 */
    /* Writes the attachment to `buffer`, or puts that work on the stream. The core owns the buffer,
     * which came from the plugin's `allocate`. This runs inside `attach`, with no lock held. If it
     * is NULL, the call gets an attachment only if that exists already. */
    tn_status (*fill)(const tn_call *call, const struct tn_attachment *wanted, void *buffer);
    void *context; /* for `fill` */
} tn_attachment;

/* host->contents. Call these from a kernel or a group's `run`, on the thread that the core called.
 * `call` is the very pointer that it was given. */
typedef struct tn_contents_services {
    uint32_t size;

    /* The contents of an input's buffer. They are unknown for memory that can change behind
     * Tenon's back, for the core's temporary copies, for the operands of an elementwise op, and in
     * a program for all but its constants. */
    tn_contents (*identify)(const tn_call *call, const tn_operand *input);

    /* Sets `*buffer` to the attachment, or to NULL if the call must do without. A program gets one
     * in its first run. Eager code gets one when it asks for the second time, within the device's
     * attachment_budget. The buffer is read-only, and lasts until the call's work on the stream is
     * done. This fails only if the request is malformed or `fill` fails.
     *
     * A call that fails with TN_ERR_OUT_OF_MEMORY while it holds an attachment is made once more,
     * and is then given none. So take all scratch before you write to an operand in place. */
    tn_status (*attach)(const tn_call *call, const tn_attachment *wanted, void **buffer);
} tn_contents_services;

TN_END_DECLS
#endif
