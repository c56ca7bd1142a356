"""The decorators that make kernels, and the choice between interpreting and compiling one.

Compiling a job's kernels takes up to a minute, once for each installation. So a kernel without
machine code in the cache is interpreted, until that has taken a few seconds in this process. Both
forms do the same arithmetic in the same order, and so give the same bits.
"""

import pkgutil
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from operator import attrgetter
from types import FunctionType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels.allowance import ALLOWANCE
from metasearch.kernels.cache import NotCached, may_be_cached, name_in_cache, run_if_cached

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
#: The numbers in a vector. Sums are ordered by it, so it is the same on every processor.
LANES = 8

#: With more numbers in its arguments, even one interpreted call would take too long.
_MOST_INTERPRETED_NUMBERS = 400_000


class Primitive:
    """A function for kernels to call that has one form for the compiler, and one for Python.

    The compiler's is given as "module:name", so that numba is imported only when it is needed.
    """

    def __init__(self, compiled: str, interpreted: Callable[..., Any]) -> None:
        self._name, self.nested = compiled, interpreted

    @property
    def compiled(self) -> Any:
        return pkgutil.resolve_name(self._name)

    def __call__(self, *arguments: Any) -> Any:
        return self.nested(*arguments)


class Kernel:
    """A function that numba compiles with these `options`, unless interpreting it is quicker."""

    # A method would add a tenth of a microsecond, and a whole call can take two.
    __call__: Any = property(attrgetter("_run"))

    def __init__(
        self,
        function: Callable[..., Any],
        in_numpy: Callable[..., Any] | None = None,
        may_interpret: bool = True,
        **options: Any,
    ) -> None:
        self._function, self._in_numpy, self._options = function, in_numpy, options
        self._may_interpret = may_interpret
        self._run: Callable[..., Any] = self._choose_and_run
        self._is_uncached = False

    @cached_property
    def compiled(self) -> Any:
        """The numba dispatcher, which releases the GIL and keeps its machine code on disk."""
        from numba import njit

        function = _calling(self._function, "compiled")
        function.__qualname__ = name_in_cache(function)
        jit = partial(njit, nogil=True, error_model="numpy", fastmath=False, **self._options)
        try:
            return jit(cache=True)(function)
        except RuntimeError:  # No folder is writable, so each process compiles for itself.
            return jit()(function)

    @cached_property
    def interpreted(self) -> Callable[..., Any]:
        return self._in_numpy or _calling(self._function, "nested")

    @property
    def nested(self) -> Callable[..., Any]:
        """What an interpreted kernel calls. A long call thus need not stay slow to its end."""
        return self.interpreted if "forceinline" in self._options else self._run_nested

    def _run_nested(self, *arguments: Any) -> Any:
        if ALLOWANCE.spend():
            return self.interpreted(*arguments)
        return _convert(self(*arguments), _to_numpy)

    def _choose_and_run(self, *arguments: Any) -> Any:
        if not self._is_uncached and may_be_cached(self._function):
            with suppress(NotCached):
                answer = run_if_cached(self.compiled, arguments)
                self._run = self.compiled
                return answer
        self._is_uncached = True
        is_small = _count_numbers(arguments) <= _MOST_INTERPRETED_NUMBERS
        if self._may_interpret and is_small and ALLOWANCE.seconds_left > 0:
            with ALLOWANCE.spending():
                return self.interpret(*arguments)
        self._run = self.compiled
        with suppress(NotCached):  # Another kernel or process may have compiled it by now.
            return run_if_cached(self.compiled, arguments)
        ALLOWANCE.announce_compiling()
        return self.compiled(*arguments)

    def interpret(self, *arguments: Any) -> Any:
        """Run the interpreted form as numba would: with no warnings, giving Python's numbers."""
        with np.errstate(all="ignore"):
            return _convert(self.interpreted(*map(_to_numpy, arguments)), _to_python)


def kernel(function: Callable[..., Any]) -> Any:
    """Make a kernel. It rounds as it is written: the compiler reorders and fuses nothing."""
    return Kernel(function)


def in_place(function: Callable[..., Any]) -> Any:
    """Make a kernel that neither allocates nor returns an array, so its views cost nothing.

    Numba otherwise counts each view's references, which takes a quarter of a small fit's time.
    """
    return Kernel(function, _nrt=False)


def always_compiled(function: Callable[..., Any]) -> Any:
    """Make a kernel whose loops would be too slow in Python for any job."""
    return Kernel(function, may_interpret=False)


def inlined(function: Callable[..., Any], in_numpy: Callable[..., Any] | None = None) -> Any:
    """Make a helper that is compiled into each kernel that calls it."""
    return Kernel(function, in_numpy, forceinline=True)


def _calling(function: Any, form: str) -> FunctionType:
    """Copy a function so that it calls this form of the kernels and primitives that it names."""
    used = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    forms = {
        name: getattr(value, form)
        for name, value in used.items()
        if isinstance(value, Kernel | Primitive)
    }
    return FunctionType(function.__code__, function.__globals__ | forms)


def _count_numbers(value: Any) -> int:
    return (
        sum(map(_count_numbers, value)) if isinstance(value, tuple) else getattr(value, "size", 0)
    )


def _convert(answer: Any, convert: Callable[[Any], Any]) -> Any:
    return tuple(map(convert, answer)) if isinstance(answer, tuple) else convert(answer)


def _to_numpy(value: Any) -> Any:
    """Make a float NumPy's, which can be divided by 0 as compiled ones can."""
    return np.float64(value) if type(value) is float else value


def _to_python(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
