"""`compile`: every kernel's machine code, ahead of time."""

import time


def compile() -> None:
    """Compile the inner loops now, as for a container image, so that no later job waits.

    Example: metasearch compile
    """
    from metasearch.report.terminal import Screen, showing_progress
    from metasearch.support.formatting import spell_seconds
    from metasearch.workflow.compile_kernels import compile_kernels

    began = time.perf_counter()
    with showing_progress() as progress:
        compile_kernels(progress)
    Screen().say(f"Every kernel is compiled, after {spell_seconds(time.perf_counter() - began)}.")
