import pytest
from sampling.archive import Sampled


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
        if "kernel" in result.properties.get("tlog:no_samples", ""):
            pytest.skip("this kernel's timers could interrupt system calls")
        return result

    return trace
