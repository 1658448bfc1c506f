"""What importing the package sets up."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import os, sys
sys.platform, real = sys.argv[1], sys.platform
import pancancer_assets
sys.platform = real
import sklearn.cluster, threadpoolctl
print(*{pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "openmp"})
"""


@pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux, 2 cores"
)
def test_on_macos_and_only_there_openmp_starts_no_thread():
    environment = {key: value for key, value in os.environ.items() if key != "OMP_NUM_THREADS"}

    def threads(system):
        return int(subprocess.check_output([sys.executable, "-c", PROGRAM, system], env=environment))

    assert threads("darwin") == 1 < threads("linux")
