/* Embeds the images, whose folder is on the assembler's search path. They lie in read-only data,
 * which costs no memory until a driver reads it. */
#include "host/kernels.h"

#define EMBED(name)                                                                                \
    __asm__(".pushsection .rodata\n.balign 64\n.local gpu_image_" #name "\ngpu_image_" #name       \
            ":\n.incbin \"" #name ".bin\"\n.local gpu_end_" #name "\ngpu_end_" #name               \
            ":\n.popsection");                                                                     \
    extern const char gpu_end_##name[] __attribute__((visibility("hidden")));                      \
    extern const char gpu_image_##name[] __attribute__((visibility("hidden")));
GPU_IMAGES(EMBED)

const void *gpu_image_bytes(gpu_image image, size_t *size)
{
#define EXTENT(name) {gpu_image_##name, gpu_end_##name},
    static const struct {
        const char *start, *end;
    } images[] = {GPU_IMAGES(EXTENT)};
    *size = (uintptr_t)images[image].end - (uintptr_t)images[image].start;
    return images[image].start;
}
