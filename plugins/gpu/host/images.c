/* Embeds the images, whose folder is on the assembler's search path. They lie in read-only data,
 * which costs no memory until a driver reads it. */
#include "host/kernels.h"

#define EMBED(name)                                                                                \
    __asm__(".pushsection .rodata\n.balign 64\n.local gpu_image_" #name "\ngpu_image_" #name       \
            ":\n.incbin \"" #name ".bin\"\n.popsection");                                          \
    extern const char gpu_image_##name[] __attribute__((visibility("hidden")));
GPU_IMAGES(EMBED)

const void *gpu_image_bytes(gpu_image image)
{
#define ADDRESS(name) gpu_image_##name,
    static const char *const images[] = {GPU_IMAGES(ADDRESS)};
    return images[image];
}
