/* A .npz file is a ZIP archive in which the member NAME.npy is the tensor NAME. */
#ifndef IO_NPZ_NPZ_H
#define IO_NPZ_NPZ_H

#include "file.h"

/* Reads the directory, and the header of each .npy member. If the archive has only members of other
 * kinds, the result is TN_DECLINED and no error is recorded. A failure does not name the path. */
tn_status npz_read_header(tn_file *file);

#endif
