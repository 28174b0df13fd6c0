"""The train example runs across two network namespaces, as it would across two machines."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.examples import programs
from tests.plugins.mpi.launcher import output
from tests.plugins.mpi.test_train import TRAIN, assert_as_alone, data, pictures  # noqa: F401

SCRIPT = Path(__file__).with_name("two_machines.sh")
PARAMETERS = 256 * 36 + 256 + 10 * 256 + 10


def namespaces():
    """The words that start the script. Root may be allowed what a user namespace is not."""
    refusals = []
    for user in ([], ["--map-root-user"]):
        words = ["unshare", *user, "--net", "--uts", SCRIPT]
        trial = subprocess.run([*words, "true"], capture_output=True, text=True, timeout=60)
        if trial.returncode == 0:
            return words
        assert trial.returncode in (1, 77), trial.stderr
        refusals.append(trial.stderr.strip())
    pytest.skip(f"this machine forbids network namespaces: {'; '.join(refusals)}")


def test_train_runs_across_two_machines(data):  # noqa: F811
    env = {
        "OMPI_MCA_btl": "self,tcp",
        "OMPI_MCA_btl_tcp_if_include": "wire",
        "OMPI_MCA_oob_tcp_if_include": "wire",
        "OMPI_MCA_plm_rsh_agent": os.fspath(SCRIPT),
        "HYDRA_LAUNCHER": "ssh",
        "HYDRA_LAUNCHER_EXEC": os.fspath(SCRIPT),
        "HYDRA_IFACE": "wire",
        "MPIR_CVAR_CH4_NETMOD": "ofi",
        "FI_PROVIDER": "tcp",
        "FI_TCP_IFACE": "wire",
    }
    flags = "--data", data, "--epochs", 2
    words = TRAIN, *flags, "--output", data / "together"
    text = output(2, *words, env=env, flags=["-host", "192.0.2.1,192.0.2.2"], within=namespaces())
    assert_as_alone(data, flags, text[: text.index("bytes received")], data / "together", 2)
    assert int(programs.fields(text)["bytes received"]) > 6 * 4 * PARAMETERS  # six steps
