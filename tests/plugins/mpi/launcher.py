"""Starts ranks on this machine, where they talk through shared memory."""

import os
import subprocess
import tempfile

from command import succeed

MPIEXEC = os.environ.get("MPIEXEC", "mpiexec")
IS_OPEN_MPI = "HYDRA" not in succeed(MPIEXEC, "--version")

# Each MPI ignores the other's settings. Naming the messaging layer spares a search for cards.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "UCX_TLS": "self,sm",
    "TENON_DEVICE": "cpu",
}
# The launcher then lets the other ranks live when one has died.
SURVIVE = ["--enable-recovery" if IS_OPEN_MPI else "-disable-auto-cleanup"]


def launch(count, *words, env=None, flags=(), within=(), **options):
    """Each launch has its own temporary folder, since two that start at once race to make one."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return subprocess.run(
            [*within, "timeout", "-k5", "240", MPIEXEC, *flags, "-n", str(count), *map(str, words)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **SETTINGS, "TMPDIR": folder, **(env or {})},
            **options,
        )


def output(count, *words, **options):
    """The standard output of a launch that must succeed."""
    result = launch(count, *words, **options)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout
