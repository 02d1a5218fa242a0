"""Compiles a step only as far as its callers need.

numba optimises each function together with all that it calls, and makes machine code of the lot.
A step only ever runs as a part of a kernel, so for steps that work is wasted, and it would be
repeated at each level of calls.
"""

from typing import Any

from numba.core import codegen, compiler


class _NoCodegen:
    """Takes the place of numba's code generator, which expects machine code to exist."""

    def set_env(self, _name: str, _environment: Any) -> None:
        pass


class _UnoptimisedLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return _NoCodegen() if self._finalized else self._codegen


class StepCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, func: Any) -> Any:
        generator = self.state.targetctx.codegen()
        self.state.library = _UnoptimisedLibrary(generator, func.__qualname__)
        return super().compile_extra(func)
