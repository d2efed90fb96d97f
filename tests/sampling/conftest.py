import pytest
from sampling.archive import Sampled
from support import skip_if_kernel_forbids_samples


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def sampled(product, folder):
    """Traces a scenario, and returns its samples. Skips where the kernel allows none."""

    def trace(source, *arguments, ranks=1, **options):
        program = product.build(f"tests/sampling/{source}", "-fopenmp", "-ldl")
        done = product.trace(folder, ranks, [program, *arguments], **options)
        result = Sampled(product, folder)
        result.words = done.stdout.split()
        result.said = done.stderr
        skip_if_kernel_forbids_samples(folder)
        return result

    return trace
