"""examples/train in PyTorch, with the whole data set in one tensor instead of a DataLoader."""

import sys
import time

import torch

from tests.python import idx_files

BATCH = 128


def read(part: str) -> tuple[torch.Tensor, torch.Tensor]:
    images, labels = map(torch.tensor, idx_files.read(idx_files.FASHION_MNIST, part))
    return images.flatten(1).float().div_(255), labels.long()


def main(epochs: int, output: str, fused: bool) -> None:
    torch.manual_seed(1)
    network = torch.nn.Sequential(
        torch.nn.Linear(784, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10)
    )
    # The first optimiser imports much of PyTorch, so the clock starts after it.
    optimiser = torch.optim.Adam(network.parameters(), lr=0.001, fused=fused or None)
    began = time.perf_counter()
    images, labels = read("train")
    test_images, test_labels = read("t10k")
    for epoch in range(1, epochs + 1):
        total = 0.0
        for batch in torch.randperm(len(images)).split(BATCH):
            logits = network(images.index_select(0, batch))
            loss = torch.nn.functional.cross_entropy(logits, labels[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item() * len(batch)
        torch.save(network.state_dict(), output)
        print(f"epoch {epoch}: loss {total / len(images):.5f}")
    with torch.inference_mode():
        correct = int((network(test_images).argmax(1) == test_labels).sum())
    print(f"time: {time.perf_counter() - began:.2f} s")
    print(f"correct: {correct} of {len(test_labels)}")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], "fused" in sys.argv[3:])
