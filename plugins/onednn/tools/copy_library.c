/* A step of the build: `copy_library FROM TO` copies libdnnl, so that the copy loads beside an
 * older C++ runtime than the one that it was built for.
 *
 * A process has one libstdc++, and a C++ program, NumPy or an OpenCL driver has loaded the system's
 * long before the plugin asks. Code from GCC 14 and later needs one function that older ones lack,
 * __cxa_call_terminate, which only ends a process whose exception has nowhere to go. The copy marks
 * that function and its version as weak, and differs in nothing else. */
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTION "__cxa_call_terminate"
#define VERSION "CXXABI_1.3.15"

static void weaken_function(char *image, const ElfW(Shdr) * section, const char *names)
{
    ElfW(Sym) *symbols = (ElfW(Sym) *)(image + section->sh_offset);
    for (size_t i = 0; i < section->sh_size / sizeof *symbols; i++) {
        if (symbols[i].st_shndx == SHN_UNDEF && !strcmp(names + symbols[i].st_name, FUNCTION)) {
            symbols[i].st_info = ELF64_ST_INFO(STB_WEAK, STT_FUNC);
        }
    }
}

static void weaken_version(char *image, const ElfW(Shdr) * section, const char *names)
{
    char *next_library = image + section->sh_offset;
    for (size_t i = 0; i < section->sh_info; i++) {
        const ElfW(Verneed) *library = (ElfW(Verneed) *)next_library;
        char *next_version = next_library + library->vn_aux;
        for (size_t j = 0; j < library->vn_cnt; j++) {
            ElfW(Vernaux) *version = (ElfW(Vernaux) *)next_version;
            version->vna_flags |= strcmp(names + version->vna_name, VERSION) ? 0 : VER_FLG_WEAK;
            next_version += version->vna_next;
        }
        next_library += library->vn_next;
    }
}

static void weaken(char *image)
{
    const ElfW(Ehdr) *header = (ElfW(Ehdr) *)image;
    const ElfW(Shdr) *sections = (ElfW(Shdr) *)(image + header->e_shoff);
    for (const ElfW(Shdr) *each = sections; each < sections + header->e_shnum; each++) {
        if (each->sh_type == SHT_DYNSYM) {
            weaken_function(image, each, image + sections[each->sh_link].sh_offset);
        } else if (each->sh_type == SHT_GNU_verneed) {
            weaken_version(image, each, image + sections[each->sh_link].sh_offset);
        }
    }
}

/* The caller frees the result, which is NULL unless the file is an ELF file. */
static char *read_library(const char *path, size_t *bytes)
{
    FILE *file = fopen(path, "rb");
    const long length = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
    char *image = length > (long)sizeof(ElfW(Ehdr)) ? malloc(*bytes = (size_t)length) : NULL;
    if (image && (fseek(file, 0, SEEK_SET) != 0 || fread(image, *bytes, 1, file) != 1 ||
                  memcmp(image, ELFMAG, SELFMAG) != 0)) {
        free(image);
        image = NULL;
    }
    if (file) {
        fclose(file);
    }
    return image;
}

int main(int count, char **words)
{
    size_t bytes = 0;
    char *image = count == 3 ? read_library(words[1], &bytes) : NULL;
    if (!image) {
        fputs("copy_library: expected a shared library that can be read, and a new path\n", stderr);
        return 1;
    }
    weaken(image);
    FILE *copy = fopen(words[2], "wb");
    const size_t written = copy ? fwrite(image, bytes, 1, copy) : 0;
    free(image);
    if (!copy || fclose(copy) != 0 || written != 1) {
        perror(words[2]);
        return 1;
    }
    return 0;
}
