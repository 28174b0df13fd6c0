/* The files of a model: its own, and those of its external data, which cannot lead outside its
 * folder. */
#ifndef ONNX_FILE_EXTERNAL_H
#define ONNX_FILE_EXTERNAL_H

#include "file/read.h"
#include "file/wire.h"

#define MAX_EXTERNAL_FILES 10000

/* Opens a file, which is closed along with the model's source. NULL after a failure. */
source *open_model_file(model_source *owner, const char *path);
void close_model_files(model_source *owner);

/* Start with the first two members set, and the others zero. */
typedef struct external_files {
    model_source *owner;
    const char *model_path;
    const char *folder;          /* that the path names, with its links resolved and a last '/' */
    const char *real_model;      /* where the model's file really is */
    void *by_location, *by_path; /* trees of tsearch; many locations may lead to one real path */
    int32_t count;
} external_files;

/* The file at a location that a tensor names, or NULL after a failure. Each is opened once. */
source *find_external_file(external_files *files, const char *location);

/* Frees what was needed to find them. They stay open. */
void forget_external_files(external_files *files);

#endif
