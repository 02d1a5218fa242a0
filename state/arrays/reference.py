"""Lets compiled code pass a large named tuple by its address.

numba passes a tuple as all of its members. With the hundreds of arrays in a state, every function
that takes it would have thousands of arguments, and compiling would take several times as long.
A member is read from a reference just as from the tuple itself.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_getattr_generic
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer,
    infer_getattr,
    signature,
)
from numba.extending import intrinsic, models, register_model


class _Reference(types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"reference({target.instance_class.__name__})")

    @property
    def key(self) -> Any:
        return self.target

    def member(self, index: int) -> Any:
        """A tuple of nothing but tuples, such as the models' states, stays a reference."""
        kind = self.target[index]
        is_tuple = isinstance(kind, types.BaseNamedTuple)
        are_tuples = is_tuple and all(isinstance(part, types.BaseNamedTuple) for part in kind)
        return _Reference(kind) if are_tuples else kind


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def reference_to(_typing: Any, target: Any) -> Any:
    """Valid until the calling function returns."""

    def generate(context: Any, builder: Any, _call: Any, values: Any) -> Any:
        address = cgutils.alloca_once_value(builder, values[0])
        # Otherwise the optimiser would see through the address, and take the tuple apart again.
        barrier = ir.FunctionType(ir.VoidType(), [address.type])
        builder.asm(barrier, "", "r,~{memory}", [address], side_effect=True)
        return address

    return _Reference(target)(target), generate


def _read(builder: Any, kind: _Reference, address: Any, index: int) -> Any:
    member = cgutils.gep_inbounds(builder, address, 0, index)
    return member if isinstance(kind.member(index), _Reference) else _loaded(builder, member)


def _loaded(builder: Any, address: Any) -> Any:
    """Number by number, so that the optimiser can drop those that are not used."""
    kind = address.type.pointee
    if not isinstance(kind, ir.Aggregate):
        return builder.load(address)
    value = kind(ir.Undefined)
    for index in range(len(kind.elements)):
        part = _loaded(builder, cgutils.gep_inbounds(builder, address, 0, index))
        value = builder.insert_value(value, part, index)
    return value


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:
        fields = kind.target.fields
        return kind.member(fields.index(name)) if name in fields else None


@lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _attribute(context: Any, builder: Any, kind: _Reference, address: Any, name: str) -> Any:
    return _read(builder, kind, address, kind.target.fields.index(name))


@infer
class _Items(AbstractTemplate):  # type: ignore[misc]
    key = "static_getitem"

    def generic(self, arguments: Any, _keywords: Any) -> Any:
        kind, index = arguments
        return signature(kind.member(index), kind, index) if isinstance(kind, _Reference) else None


@lower_builtin("static_getitem", _Reference, types.Literal)  # type: ignore[untyped-decorator]
def _item(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    return _read(builder, call.args[0], *arguments)
