#include "quantize/settings.h"
#include "frame/output.h"

#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static int parse_format(const arguments *given, tn_quantization *format)
{
    const char *scheme = flag_value(given, "--scheme");
    const char *scale_dtype = flag_value(given, "--scale-dtype");
    uint64_t bits = 0;
    uint64_t block = TN_DEFAULT_BLOCK;
    if (!scheme) {
        return usage_error(given, "expected a scheme, as in --scheme affine");
    }
    if (!flag_count(given, "--bits", 2, 8, &bits) ||
        !flag_count(given, "--block", 0, INT32_MAX, &block)) {
        return EXIT_USAGE;
    }
    *format = (tn_quantization){.size = sizeof *format,
                                .scheme = tn_scheme_from_name(scheme),
                                .block = (int64_t)block,
                                .bits = (int32_t)bits};
    if (!format->scheme) {
        return usage_error(given, "--scheme: %s", tn_last_error());
    }
    if (scale_dtype && !(format->scale_dtype = tn_dtype_from_name(scale_dtype))) {
        return usage_error(given, "--scale-dtype: %s", tn_last_error());
    }
    return EXIT_SUCCESS;
}

int settings_parse(const arguments *given, settings *asked)
{
    *asked = (settings){
        .given = given, .input = given->operands[0], .output = flag_value(given, "--output")};
    if (!asked->output) {
        return usage_error(given, "expected an output, as in -o model.safetensors");
    }
    if (tn_format_of_path(asked->output) != TN_FORMAT_SAFETENSORS) {
        return usage_error(given, "%s: expected an output whose name ends in .safetensors",
                           asked->output);
    }
    return parse_format(given, &asked->format);
}

int settings_complete(settings *asked, tn_device *device)
{
    asked->device = device;
    tn_tensor *sample =
        tn_phantom(TN_SHAPE(1, TN_NESTED_GROUP), TN_OPTIONS(.device = device, .dtype = TN_F32));
    if (!sample) {
        return report_tenon_error();
    }
    tn_tensor *quantized = tn_quantize_with(sample, &asked->format);
    bool is_valid = quantized && tn_tensor_quantization(quantized, &asked->format) == TN_OK;
    int status = is_valid ? EXIT_SUCCESS : usage_error(asked->given, "%s", tn_last_error());
    tn_release(quantized);
    tn_release(sample);
    return status;
}

/* NULL if the flag at this index is another. */
static const char *pattern_at(const arguments *given, int index)
{
    return strcmp(given->flags[index].flag->name, "--keep") == 0 ? given->flags[index].value : NULL;
}

static bool matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

bool settings_keep(const settings *asked, const char *name)
{
    for (int i = 0; i < asked->given->flag_count; i++) {
        const char *pattern = pattern_at(asked->given, i);
        if (pattern && matches(pattern, name)) {
            return true;
        }
    }
    return false;
}

static bool matches_any(const char *pattern, const tn_file *file)
{
    tn_file_entry entry = {.size = sizeof entry};
    for (int64_t i = 0; i < tn_file_entry_count(file); i++) {
        if (tn_file_entry_at(file, i, &entry) == TN_OK && matches(pattern, entry.name)) {
            return true;
        }
    }
    return false;
}

static int check_is_other_file(const char *output, const char *input)
{
    struct stat written;
    struct stat read;
    if (stat(output, &written) == 0 && stat(input, &read) == 0 && written.st_dev == read.st_dev &&
        written.st_ino == read.st_ino) {
        return report("%s: the output would replace the input %s; give it another name", output,
                      input);
    }
    return EXIT_SUCCESS;
}

static int check_folder(const char *output)
{
    char *copy = must(strdup(output));
    struct stat facts;
    int status = stat(dirname(copy), &facts) == 0
                     ? EXIT_SUCCESS
                     : report("%s: cannot reach its folder: %s", output, strerror(errno));
    free(copy);
    return status;
}

static int check_entry(const settings *asked, const tn_file *file, int64_t index)
{
    tn_file_entry entry = {.size = sizeof entry};
    if (tn_file_entry_at(file, index, &entry) != TN_OK) {
        return report_tenon_error();
    }
    /* Taking such a tensor fails at once, and says why. */
    bool is_supported = entry.dtype && entry.rank <= TN_MAX_RANK;
    if (!is_supported && !tn_file_tensor(file, entry.name, TN_OPTIONS(.device = asked->device))) {
        return report_tenon_error();
    }
    return check_is_other_file(asked->output, entry.path);
}

int settings_check_files(const settings *asked, const tn_file *file)
{
    for (int i = 0; i < asked->given->flag_count; i++) {
        const char *pattern = pattern_at(asked->given, i);
        if (pattern && !matches_any(pattern, file)) {
            return report("--keep '%s' matches no tensor in %s; 'tenon inspect' lists them",
                          pattern, asked->input);
        }
    }
    int status = check_is_other_file(asked->output, asked->input);
    for (int64_t i = 0; i < tn_file_entry_count(file) && status == EXIT_SUCCESS; i++) {
        status = check_entry(asked, file, i);
    }
    return status == EXIT_SUCCESS ? check_folder(asked->output) : status;
}
