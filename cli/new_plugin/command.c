#include "commands.h"
#include "frame/escape.h"
#include "frame/output.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyz"

enum { MAX_NAME_LENGTH = 32 };

typedef struct template_file {
    const char *language;
    bool takes_graphs;
    const char *name, *text; /* both may hold @NAME@ and @PACKAGE@ */
} template_file;

/* The files of one project follow each other. */
static const template_file all_files[] = {
#include "project_files.inc"
};

enum { ALL_FILE_COUNT = sizeof all_files / sizeof all_files[0] };

typedef struct project {
    const template_file *files;
    int count; /* 0 for an unknown language */
} project;

static project find_project(const char *language, bool takes_graphs)
{
    project found = {0};
    for (const template_file *file = all_files; file < all_files + ALL_FILE_COUNT; file++) {
        if (strcmp(file->language, language) == 0 && file->takes_graphs == takes_graphs) {
            found.files = found.count++ ? found.files : file;
        }
    }
    return found;
}

/* NULL for a good name. It becomes a config section, a CMake target and part of file names. */
static const char *fault_of(const char *name)
{
    static const char *const taken[] = {"auto", "autodiff", "none", "io",    "plugin",
                                        "cpu",  "cuda",     "hip",  "opencl"};
    if (strspn(name, LETTERS) == 0 || name[strspn(name, LETTERS "0123456789_-")] ||
        strlen(name) > MAX_NAME_LENGTH) {
        return "expected a lower-case letter, then at most 31 more, digits, '_' or '-'";
    }
    for (size_t i = 0; i < sizeof taken / sizeof taken[0]; i++) {
        if (strcmp(name, taken[i]) == 0) {
            return "Tenon uses it already; choose another";
        }
    }
    return NULL;
}

/* Takes `text` over. The caller frees the result. */
static char *replace_all(char *text, const char *placeholder, const char *value)
{
    for (const char *at; (at = strstr(text, placeholder)) != NULL;) {
        char *next =
            format_text("%.*s%s%s", (int)(at - text), text, value, at + strlen(placeholder));
        free(text);
        text = next;
    }
    return text;
}

/* The caller frees the result. */
static char *fill_in(const char *text, const char *name)
{
    /* A Python package's name has no dash, and that of a wheel ends in a letter or a digit. */
    const char *ending = strchr("-_", name[strlen(name) - 1]) ? "backend" : "";
    char *package = replace_all(format_text("tenon_%s%s", name, ending), "-", "_");
    char *filled = replace_all(format_text("%s", text), "@NAME@", name);
    filled = replace_all(filled, "@PACKAGE@", package);
    free(package);
    return filled;
}

/* Makes the folder and its parents, or finds it empty. Returns the exit status. */
static int prepare_folder(const char *folder)
{
    char *path = format_text("%s/", folder);
    int error = 0;
    for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        error = mkdir(path, 0777) == 0 || errno == EEXIST ? 0 : errno;
        *slash = '/';
    }
    free(path);
    DIR *listing = error ? NULL : opendir(folder);
    if (!listing) {
        return report("cannot use %s as the project's folder: %s", folder,
                      strerror(error ? error : errno));
    }
    const struct dirent *entry;
    while ((entry = readdir(listing)) != NULL &&
           (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)) {
    }
    int status = entry ? report("%s is not empty (it holds %s), and nothing was written; name a "
                                "new or empty folder",
                                folder, entry->d_name)
                       : EXIT_SUCCESS;
    closedir(listing);
    return status;
}

static bool write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "wxe");
    bool written = file && fputs(text, file) >= 0;
    written = file && fclose(file) == 0 && written;
    if (!written) {
        report("cannot write %s: %s", path, strerror(errno));
        if (file) {
            unlink(path);
        }
    }
    return written;
}

/* Makes the folder that a file has within the project, if any, or removes it if it is empty. */
static void set_subfolder(const char *folder, const char *file, bool exists)
{
    const char *slash = strchr(file, '/');
    if (slash) {
        char *path = format_text("%s/%.*s", folder, (int)(slash - file), file);
        (void)(exists ? mkdir(path, 0777) : rmdir(path)); /* writing the file reports a failure */
        free(path);
    }
}

/* Writes all of the files or none. `paths` receives those that it wrote. */
static bool write_project(project chosen, const char *name, const char *folder, json_t *paths)
{
    char *made[ALL_FILE_COUNT] = {0};
    int count = 0;
    for (bool written = true; written && count < chosen.count; count += written) {
        char *file = fill_in(chosen.files[count].name, name),
             *text = fill_in(chosen.files[count].text, name);
        made[count] = format_text("%s/%s", folder, file);
        set_subfolder(folder, file, true);
        written = write_file(made[count], text);
        free(file);
        free(text);
    }
    for (int i = 0; i < chosen.count; i++) {
        if (count == chosen.count) {
            json_array_append_new(paths, json_text(made[i]));
        } else if (i <= count) {
            if (i < count) {
                unlink(made[i]);
            }
            set_subfolder(folder, chosen.files[i].name, false);
        }
        free(made[i]);
    }
    return count == chosen.count;
}

static void print_next_steps(const char *name, const char *folder)
{
    char *prefix = realpath("/proc/self/exe", NULL);
    for (int level = 0; prefix && level < 2 && strrchr(prefix, '/'); level++) {
        *strrchr(prefix, '/') = '\0';
    }
    const char *where = prefix && *prefix ? prefix : "TENON_PREFIX";
    print_line("Wrote the backend %s to %s. In that folder:", name, folder);
    print_line("  cmake -B build -DCMAKE_PREFIX_PATH='%s'", where);
    print_line("  cmake --build build");
    print_line("  tenon check build/libtenon-%s.so", name);
    print_line("  cmake --install build --prefix '%s'", where);
    print_line("Or, for Tenon's Python package:");
    print_line("  pip install .");
    free(prefix);
}

static int run(const arguments *given)
{
    const char *name = given->operands[0], *folder = given->operands[1];
    const char *fault = fault_of(name);
    if (fault) {
        return usage_error(given, "'%s' cannot be a backend's name: %s", name, fault);
    }
    if (!*folder) {
        return usage_error(given, "expected a folder for the project, got an empty name");
    }
    const char *language = flag_value(given, "--language");
    project chosen = find_project(language ? language : "c", flag_value(given, "--graph") != NULL);
    if (chosen.count == 0) {
        return usage_error(given, "--language: expected c, c++ or rust, got '%s'", language);
    }
    json_t *paths = json_array();
    bool done =
        prepare_folder(folder) == EXIT_SUCCESS && write_project(chosen, name, folder, paths);
    if (done && given->json) {
        print_json(json_pack("{s:s, s:O}", "name", name, "files", paths));
    } else if (done) {
        print_next_steps(name, folder);
    }
    json_decref(paths);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

const command new_plugin_command = {
    .name = "new-plugin",
    .operands = "NAME DIR",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "write a plugin project that builds, installs and passes check",
    .details =
        "DIR must be new or empty. The project builds libtenon-NAME.so with CMake, and\n"
        "installs it and its drop-in under any prefix. NAME is lower-case letters, digits,\n"
        "'_' and '-', and starts with a letter. Nothing is fetched: C++ needs a C++20\n"
        "compiler, and Rust needs Cargo with Rust 1.63 or later. The project also builds as\n"
        "a wheel, which announces the backend to Tenon's Python package.",
    .flags = (const flag[]){{"--graph", NULL, NULL,
                             "write a backend that takes whole graphs, and has no kernels"},
                            {"--language", NULL, "LANGUAGE", "c (the default), c++ or rust"},
                            {0}},
    .run = run,
};
