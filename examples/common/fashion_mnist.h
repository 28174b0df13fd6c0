/* Reads Fashion-MNIST: grey pictures of clothes in ten classes, in IDX files, gzipped or not. */
#ifndef EXAMPLES_FASHION_MNIST_H
#define EXAMPLES_FASHION_MNIST_H

#include <tenon/tenon.h>

/* Where Debian's package dataset-fashion-mnist puts the files. */
#define FASHION_MNIST_FOLDER "/usr/share/datasets/fashion-mnist"
#define FASHION_MNIST_HELP "the folder with the four IDX files (" FASHION_MNIST_FOLDER ")"
#define FASHION_MNIST_CLASSES 10

typedef struct fashion_mnist {
    tn_tensor *images; /* u8 [count, pixels] */
    tn_tensor *labels; /* u8 [count] */
} fashion_mnist;

/* Puts the part "train" or "t10k" on a device, as new handles. After a failure both are NULL, and
 * tn_last_error() names the file and the cause. */
fashion_mnist fashion_mnist_read(const char *folder, const char *part, tn_device *device);

#endif
