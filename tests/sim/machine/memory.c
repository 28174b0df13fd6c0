/* Device and pinned memory. A device address is the real one with a tag in its top bits, so the
 * host faults on it, and only a launch or a copy takes the tag off. A buffer starts out poisoned,
 * and lies between two pages that fault and a margin that is checked when it is freed. */
#include <dlfcn.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "machine/machine.h"

enum { PAGE = 4096, ALIGNMENT = 256, POISON = 0xff, MARGIN = 0xa5, MOST_POISONED = 64 << 20 };
static const uintptr_t device_tag = (uintptr_t)0x51d7 << 48;

typedef struct buffer {
    uintptr_t address; /* as the caller knows it */
    size_t bytes;
    unsigned char *real, *mapping;
    size_t mapped;
    sim_context *context;
    bool pinned;
    uint64_t serial;
    bool managed;
} buffer;

static void *buffers;
static int64_t live;
static uint64_t serial;

/* Ranges that overlap are equal, so a one-byte key finds the buffer around it. */
static int compare(const void *first, const void *second)
{
    const buffer *a = first, *b = second;
    return a->address + a->bytes <= b->address ? -1 : b->address + b->bytes <= a->address;
}

static buffer *find(uintptr_t address)
{
    buffer *const *found = tfind(&(buffer){.address = address, .bytes = 1}, &buffers, compare);
    return found ? *found : NULL;
}

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

int64_t sim_live_buffers(void)
{
    return live;
}

uint64_t sim_buffer_serial(const void *address)
{
    const buffer *found = find((uintptr_t)address);
    return found ? found->serial : 0;
}

static int allocate(sim_context *context, size_t bytes, bool pinned, bool managed, void **address)
{
    int code = bytes == 0 ? SIM_INVALID_VALUE : sim_usable(context);
    code = code ? code : sim_unsafe_call(context);
    if (code != SIM_OK) {
        return code;
    }
    const size_t pinnable = (size_t)sysconf(_SC_PHYS_PAGES) * PAGE;
    if (bytes > (pinned ? pinnable : sim_memory_bytes() - context->allocated)) {
        return SIM_OUT_OF_MEMORY;
    }
    const size_t inside = round_up(bytes, PAGE), mapped = inside + 2 * (size_t)PAGE;
    buffer *made = malloc(sizeof *made);
    unsigned char *mapping =
        mmap(NULL, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!made || mapping == MAP_FAILED ||
        mprotect(mapping + PAGE, inside, PROT_READ | PROT_WRITE) != 0) {
        sim_misuse("the host has no memory for a buffer of %zu bytes", bytes);
    }
    unsigned char *real = mapping + PAGE + inside - round_up(bytes, ALIGNMENT);
    madvise(mapping + PAGE, inside, MADV_HUGEPAGE);
    memset(mapping + PAGE, MARGIN, PAGE);
    memset(mapping + inside, MARGIN, PAGE);
    memset(real, POISON, bytes < MOST_POISONED ? bytes : MOST_POISONED);
    *made = (buffer){(uintptr_t)real | (pinned || managed ? 0 : device_tag),
                     bytes,
                     real,
                     mapping,
                     mapped,
                     context,
                     pinned,
                     ++serial,
                     managed};
    if (!tsearch(made, &buffers, compare)) {
        sim_misuse("out of host memory");
    }
    context->allocated += pinned ? 0 : bytes;
    live++;
    memcpy(address, &made->address, sizeof *address);
    return SIM_OK;
}

int sim_allocate(sim_context *context, size_t bytes, bool pinned, void **address)
{
    return allocate(context, bytes, pinned, false, address);
}

int sim_allocate_managed(sim_context *context, size_t bytes, void *address_out)
{
    return allocate(context, bytes, false, true, address_out);
}

static bool is_within_reach(const buffer *found, const sim_context *context)
{
    return found->context == context ||
           (found->managed && context && found->context->vendor == context->vendor);
}

static void check_margin(const buffer *of, const unsigned char *from, const unsigned char *to)
{
    for (; from < to; from++) {
        if (*from != MARGIN) {
            sim_misuse("byte %td of a buffer of %zu bytes was written", from - of->real, of->bytes);
        }
    }
}

/* Of pinned memory too, it waits for all of the device's streams. */
int sim_free(const sim_context *context, void *address, bool pinned)
{
    buffer *found = find((uintptr_t)address);
    if (!found || found->address != (uintptr_t)address || found->pinned != pinned ||
        found->context != context) {
        sim_misuse("%p was freed, and is no buffer of the current device", address);
    }
    const int code = sim_unsafe_call(context);
    if (code != SIM_OK) {
        return code;
    }
    sim_drain(context);
    check_margin(found, found->mapping + PAGE, found->real);
    check_margin(found, found->real + found->bytes, found->mapping + found->mapped - PAGE);
    munmap(found->mapping, found->mapped);
    found->context->allocated -= pinned ? 0 : found->bytes;
    live--;
    tdelete(found, &buffers, compare);
    free(found);
    return SIM_OK;
}

void *sim_reach(const sim_context *context, const void *address, size_t bytes, bool pinned)
{
    const buffer *found = find((uintptr_t)address);
    if (!found || !is_within_reach(found, context) ||
        (found->pinned != pinned && !found->managed)) {
        return NULL;
    }
    const size_t offset = (uintptr_t)address - found->address;
    return bytes <= found->bytes - offset ? found->real + offset : NULL;
}

/* Two counts side by side may look like an address in AddressSanitizer's heap, whose addresses have
 * small halves. Most of that heap is only reserved, or is readable but holds no object. */
static bool holds_data(void *address)
{
    int (*is_poisoned)(const void *) = NULL;
    *(void **)&is_poisoned = dlsym(RTLD_DEFAULT, "__asan_address_is_poisoned");
    char byte = 0;
    const struct iovec to = {&byte, 1}, from = {address, 1};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1 &&
           !(is_poisoned && is_poisoned(address));
}

/* A launch does not say which of its words are addresses. One that lies in a buffer is taken for
 * one, and so is one that lies in the host's stack, heap or libraries. */
void sim_translate(const sim_context *context, void *args, size_t bytes, const char *kernel)
{
    for (size_t at = 0; at + sizeof(void *) <= bytes; at += sizeof(void *)) {
        char *word = NULL;
        memcpy(&word, (char *)args + at, sizeof word);
        const uintptr_t number = (uintptr_t)word;
        const buffer *found = find(number);
        if (found && !is_within_reach(found, context)) {
            sim_misuse("%s got memory of another device, at byte %zu of its arguments", kernel, at);
        } else if (found) {
            word = (char *)found->real + (number - found->address);
            memcpy((char *)args + at, &word, sizeof word);
        } else if (number >> 44 >= 5 && number >> 44 <= 7 && holds_data(word)) {
            sim_misuse("%s got a host pointer, at byte %zu of its arguments", kernel, at);
        }
    }
}
