"""examples/knn in NumPy: the same arithmetic in the same batches, in place where NumPy can."""

import sys
import time

import numpy as np

from tests.python import idx_files

BATCH = 1000


def centred(pixels: idx_files.Array) -> idx_files.Array:
    images = pixels.reshape(len(pixels), -1).astype(np.float32)
    images -= 128
    return images


def main(limit: int) -> None:
    began = time.perf_counter()
    test, truth = (array[:limit] for array in idx_files.read(idx_files.FASHION_MNIST, "t10k"))
    train, labels = idx_files.read(idx_files.FASHION_MNIST, "train")
    train = centred(train)
    bias = -0.5 * np.einsum("ij,ij->i", train, train)
    buffer = np.empty((BATCH, len(train)), np.float32)
    correct = 0
    for start in range(0, len(test), BATCH):
        images = centred(test[start : start + BATCH])
        scores = np.matmul(images, train.T, out=buffer[: len(images)])
        scores += bias
        correct += int((labels[scores.argmax(axis=1)] == truth[start : start + BATCH]).sum())
    print(f"time: {time.perf_counter() - began:.2f} s")
    print(f"correct: {correct} of {len(test)}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
