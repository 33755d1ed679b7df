"""numba's type for the named tuples that `jit.by_reference` marks: a pointer to their fields."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed, lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, unbox

from cedtool.jit.kernels import BY_REFERENCE


class _Reference(types.Type):  # type: ignore[misc]
    def __init__(self, named_tuple: Any) -> None:
        self.named_tuple = named_tuple
        self.fields = dict(zip(named_tuple.fields, map(referenced, named_tuple), strict=True))
        super().__init__(f"&{named_tuple.instance_class.__name__}")

    @property
    def key(self) -> Any:
        return self.named_tuple


def referenced(kind: Any) -> Any:
    """The type that kernels see in place of `kind`."""
    return _Reference(kind) if getattr(kind, "instance_class", None) in BY_REFERENCE else kind


@register_model(_Reference)
class _Pointer(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Reference) -> None:
        fields = manager.lookup(kind.named_tuple).get_value_type()
        super().__init__(manager, kind, fields.as_pointer())


@unbox(_Reference)  # type: ignore[untyped-decorator]
def _from_python(kind: _Reference, python_object: Any, unboxing: Any) -> Any:
    """The fields live on the stack of the entry, which Python calls."""
    assert not unboxing.context.enable_nrt, "by_reference needs _nrt=False"
    fields = unboxing.context.get_value_type(kind.named_tuple)
    pointer = cgutils.alloca_once(unboxing.builder, fields)
    _fill(kind, python_object, pointer, unboxing)
    return NativeValue(pointer, unboxing.pyapi.c_api_error())


def _fill(kind: _Reference, python_object: Any, pointer: Any, unboxing: Any) -> None:
    """`Kernel` has checked the types, which spares numba's long code for failures."""
    builder, python = unboxing.builder, unboxing.pyapi
    for index, own in enumerate(kind.fields.values()):
        item = python.tuple_getitem(python_object, index)
        place = cgutils.gep_inbounds(builder, pointer, 0, index)
        if isinstance(own, _Reference):
            _fill(own, item, place, unboxing)
        elif isinstance(own, types.Array):
            python.numba_array_adaptor(item, builder.bitcast(place, python.voidptr))
        else:
            builder.store(unboxing.unbox(own, item).value, place)


@infer_getattr
class _FieldTypes(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:
        return kind.fields.get(name)


@lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, kind: _Reference, pointer: Any, name: str) -> Any:
    place = cgutils.gep_inbounds(builder, pointer, 0, list(kind.fields).index(name))
    if isinstance(kind.fields[name], _Reference):
        return place
    value = builder.load(place)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return impl_ret_borrowed(context, builder, kind.fields[name], value)
