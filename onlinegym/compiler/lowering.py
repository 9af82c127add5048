"""How compiled code holds an `ObjectType`: a pointer to a record, filled in for each call.

Fields that no method assigns are borrowed from the Python object. They need no reference counting
and are marked constant, which lets loops over them vectorise. Assigned fields are written back.
"""

import functools
from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils, imputils, types
from numba.core.errors import TypingError
from numba.core.typing import templates
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    reflect,
    register_model,
    unbox,
)

from onlinegym.compiler.kernels import inner_dispatcher
from onlinegym.compiler.objects import KEPT_RECORD, ObjectType, source_of

register_model(ObjectType)(models.OpaqueModel)


def _record_type(context: Any, typ: ObjectType) -> Any:
    """The fields, then the Python object."""
    members = [*typ.fields.values(), types.pyobject]
    return llvm.LiteralStructType([context.get_value_type(member) for member in members])


def _slot(context: Any, builder: Any, typ: ObjectType, pointer: Any, name: str) -> Any:
    record = builder.bitcast(pointer, _record_type(context, typ).as_pointer())
    return cgutils.gep_inbounds(builder, record, 0, list(typ.fields).index(name))


@functools.cache
def _dispatcher(member: Any) -> Any:
    return inner_dispatcher(source_of(member))


def _method_type(member: Any) -> Any:
    return types.Dispatcher(_dispatcher(member))


def _call(context: Any, builder: Any, member: Any, signature: Any, args: Any) -> Any:
    method_type = _method_type(member)
    call = context.get_function(method_type, signature)
    result = call(builder, args)
    context.add_linking_libs(call.libs)
    return result


@functools.cache
def _method_template(name: str) -> Any:
    @lower_builtin((ObjectType, name), ObjectType, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(context, builder, signature.args[0].methods[name], signature, args)

    class Method(templates.AbstractTemplate):
        key = (ObjectType, name)

        def generic(self, args: Any, keywords: Any) -> Any:
            method_type = _method_type(self.this.methods[name])
            plain = [types.unliteral(arg) for arg in (self.this, *args)]
            signature = method_type.get_call_type(self.context, tuple(plain), keywords)
            return signature.as_method()

    return Method


@infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = ObjectType

    def generic_resolve(self, typ: ObjectType, name: str) -> Any:
        if name in typ.fields:
            return typ.fields[name]
        member = typ.methods.get(name)
        if isinstance(member, property):
            return _method_type(member).get_call_type(self.context, (typ,), {}).return_type
        if member is not None:
            return types.BoundFunction(_method_template(name), typ)
        raise TypingError(
            f"Compiled code cannot use the attribute {name!r}: `reset` must have set it to a "
            "number, a numeric array, a random generator or a compiled part."
        )


def _load_constant(builder: Any, slot: Any) -> Any:
    if isinstance(slot.type.pointee, llvm.Aggregate):
        # LLVM drops the mark when it splits a load, so load member by member.
        value = slot.type.pointee(llvm.Undefined)
        for index in range(len(slot.type.pointee.elements)):
            member = _load_constant(builder, cgutils.gep_inbounds(builder, slot, 0, index))
            value = builder.insert_value(value, member, index)
        return value
    value = builder.load(slot)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_getattr_generic(ObjectType)
def _get(context: Any, builder: Any, typ: ObjectType, pointer: Any, name: str) -> Any:
    if name not in typ.fields:
        member = typ.methods[name]
        signature = _method_type(member).get_call_type(context.typing_context, (typ,), {})
        return _call(context, builder, member, signature, [pointer])
    field, slot = typ.fields[name], _slot(context, builder, typ, pointer, name)
    if name in typ.assigned:
        return imputils.impl_ret_borrowed(context, builder, field, builder.load(slot))
    value = _load_constant(builder, slot)
    if isinstance(field, types.Array):
        array = context.make_array(field)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    return imputils.impl_ret_borrowed(context, builder, field, value)


@lower_setattr_generic(ObjectType)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    typ, (pointer, value) = signature.args[0], args
    if name not in typ.assigned or isinstance(typ.fields[name], ObjectType):
        raise TypingError(f"{name!r} cannot be assigned here: a part changes only its own numbers.")
    field, slot = typ.fields[name], _slot(context, builder, typ, pointer, name)
    value, replaced = context.cast(builder, value, signature.args[1], field), builder.load(slot)
    context.nrt.incref(builder, field, value)
    builder.store(value, slot)
    context.nrt.decref(builder, field, replaced)


def _interned(c: Any, name: str) -> Any:
    """A Python string made once: making one for each field of each call would double its cost."""
    module, label = c.builder.module, f"onlinegym.attribute.{name}"
    if label not in module.globals:
        created = cgutils.add_global_variable(module, c.pyapi.pyobj, label)
        created.linkage, created.initializer = "internal", c.pyapi.pyobj(None)
    cell = module.globals[label]
    with cgutils.if_unlikely(c.builder, cgutils.is_null(c.builder, c.builder.load(cell))):
        text = c.context.insert_const_string(module, name)
        c.builder.store(_c_call(c, "PyUnicode_InternFromString", c.pyapi.pyobj, text), cell)
    return c.builder.load(cell)


def _c_call(c: Any, name: str, result: Any, *args: Any) -> Any:
    function_type = llvm.FunctionType(result, [arg.type for arg in args])
    return c.builder.call(
        cgutils.get_or_insert_function(c.builder.module, function_type, name), args
    )


def _borrow_array(c: Any, array: Any, slot: Any) -> Any:
    place = c.builder.bitcast(slot, cgutils.voidptr_t)
    status = _c_call(c, "numba_adapt_ndarray", cgutils.int32_t, array, place)
    return cgutils.is_not_null(c.builder, status)


def _vars(c: Any, instance: Any) -> Any:
    """Borrowed. Going straight to it takes half the time of getattr and setattr."""
    found = _c_call(c, "PyObject_GenericGetDict", c.pyapi.pyobj, instance, cgutils.voidptr_t(None))
    c.pyapi.decref(found)
    return found


def _attribute(c: Any, instance: Any, variables: Any, name: str) -> Any:
    """Borrowed from the instance, or else from its class."""
    own = _c_call(c, "PyDict_GetItemWithError", c.pyapi.pyobj, variables, _interned(c, name))
    found = cgutils.alloca_once_value(c.builder, own)
    with cgutils.if_unlikely(c.builder, cgutils.is_null(c.builder, own)):
        c.builder.store(c.pyapi.object_getattr(instance, _interned(c, name)), found)
        c.pyapi.decref(c.builder.load(found))
    return c.builder.load(found)


def _fill(typ: ObjectType, instance: Any, record: Any, c: Any) -> Any:
    """Returns whether it failed."""
    context, builder = c.context, c.builder
    failed, variables = cgutils.false_bit, _vars(c, instance)
    for name, field in typ.fields.items():
        slot = _slot(context, builder, typ, record, name)
        attribute = _attribute(c, instance, variables, name)
        if isinstance(field, types.Array) and name not in typ.assigned:
            failed = builder.or_(failed, _borrow_array(c, attribute, slot))
        else:
            native = c.unbox(field, attribute)
            builder.store(native.value, slot)
            failed = builder.or_(failed, native.is_error)
    return failed


def _kept_record(instance: Any, c: Any) -> Any:
    kept = _attribute(c, instance, _vars(c, instance), KEPT_RECORD)
    return _c_call(c, "PyByteArray_AsString", cgutils.voidptr_t, kept)


@unbox(ObjectType)
def _unbox(typ: ObjectType, instance: Any, c: Any) -> Any:
    builder, record_type = c.builder, _record_type(c.context, typ)
    place = _kept_record(instance, c) if typ.frozen else cgutils.alloca_once(builder, record_type)
    record, pointer = (
        builder.bitcast(place, t) for t in (record_type.as_pointer(), cgutils.voidptr_t)
    )
    owner = cgutils.gep_inbounds(builder, record, 0, len(typ.fields))
    failure = cgutils.alloca_once_value(builder, cgutils.false_bit)
    empty = cgutils.is_null(builder, builder.load(owner)) if typ.frozen else cgutils.true_bit
    with builder.if_then(empty):
        builder.store(_fill(typ, instance, record, c), failure)
        builder.store(instance, owner)

    # An empty barrier, so that no constant load can move above the stores that filled the record.
    barrier = llvm.FunctionType(pointer.type, [pointer.type])
    sealed = builder.asm(barrier, "", "=r,0,~{memory}", [pointer], side_effect=True)
    return NativeValue(sealed, is_error=builder.load(failure))


def _owned(c: Any, field: Any, value: Any) -> Any:
    """A view of a borrowed array must keep that array alive once Python holds it."""
    if not isinstance(field, types.Array):
        return value
    array = c.context.make_array(field)(c.context, c.builder, value)
    borrowed = (
        cgutils.is_null(c.builder, array.meminfo),
        cgutils.is_not_null(c.builder, array.parent),
    )
    with c.builder.if_then(c.builder.and_(*borrowed)):
        data = c.builder.bitcast(array.data, cgutils.voidptr_t)
        array.meminfo = c.pyapi.nrt_meminfo_new_from_pyobject(data, array.parent)
    return array._getvalue()


@reflect(ObjectType)
def _write_back(typ: ObjectType, pointer: Any, c: Any) -> None:
    """Runs after each call, also one that raised."""
    record = c.builder.bitcast(pointer, _record_type(c.context, typ).as_pointer())
    instance = c.builder.load(cgutils.gep_inbounds(c.builder, record, 0, len(typ.fields)))
    variables = _vars(c, instance) if typ.assigned else None
    for name, field in typ.fields.items():
        value = c.builder.load(_slot(c.context, c.builder, typ, pointer, name))
        if isinstance(field, ObjectType):
            c.reflect(field, value)
        elif name in typ.assigned:
            boxed = c.box(field, _owned(c, field, value))
            c.pyapi.dict_setitem(variables, _interned(c, name), boxed)
            c.pyapi.decref(boxed)
        elif not isinstance(field, types.Array):
            c.context.nrt.decref(c.builder, field, value)
