"""The GPU benchmark has to work on the day that a GPU is at hand. Nothing here judges speed."""

import re

from tests.helpers import run


def test_the_epoch_benchmark_runs_through(tree):
    small = "--only", "epoch", "--networks", "test_resnet", "--samples", 16
    printed = run("benchmarks", "--source", tree, *small).stdout
    assert re.search(r"test_resnet .* [\d.]+× plain, [\d.]+× stock", printed)
    assert re.search(r"experiment=fast: \d+× less time", printed)
