"""Small inputs for the examples."""

import numpy as np
import pytest

import idx_files
from tests.examples import tiny_gpt2, tiny_llama


@pytest.fixture
def pictures(tmp_path):
    """Writes noisy copies of ten small pictures in Fashion-MNIST's format, and gives the folder."""

    def write(train_count, test_count):
        folder = tmp_path / "données 数据"
        folder.mkdir()
        rng = np.random.default_rng(2)
        originals = rng.integers(0, 96, (10, 6, 6))
        for part, count in (("train", train_count), ("t10k", test_count)):
            labels = rng.integers(0, 10, count)
            images = originals[labels] + rng.integers(0, 160, (count, 6, 6))
            idx_files.write(folder, part, images, labels)
        return folder

    return write


@pytest.fixture
def model(tmp_path):
    """A tiny GPT-2, in its files."""
    return tiny_gpt2.Model(tmp_path / "modèle 模型").write()


@pytest.fixture
def llama(tmp_path):
    """A tiny Llama, whose files are not written yet."""
    return tiny_llama.Model(tmp_path / "llama 羊驼")
