"""Small inputs for the examples, and the backends that they run on."""

import numpy as np
import pytest

import idx_files
from binding import BUILD_DIR
from command import POCL, loader_plugin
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


@pytest.fixture
def elsewhere(pytestconfig, tmp_path):
    """The environment that chooses the backend."""
    name = pytestconfig.getoption("device")
    config = tmp_path / "tenon.ini"
    config.write_text(f"[backend.bare]\nlibrary = {loader_plugin('mock')}\n")
    stand_in = {"LD_LIBRARY_PATH": f"{BUILD_DIR}/sim/driver:{BUILD_DIR}/sim/blas"}
    ways = {"bare": {"TENON_CONFIG": config}, "opencl": POCL, "cuda": stand_in, "hip": stand_in}
    ways["npu-wide"] = {"TENON_CONFIG": BUILD_DIR / "tests" / "npu.ini"}
    ways["onednn"] = {}
    if name not in ways:
        pytest.fail(f"run these through CTest, or with --device and one of {', '.join(ways)}")
    return ways[name] | {"TENON_DEVICE": name}
