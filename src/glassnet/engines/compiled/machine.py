"""What Numba lacks: a vector register as a type, and pointer arithmetic.

Kernels use `+ - * /` and comparisons on vectors as on numbers. A number beside a vector is converted to the vector's
dtype and copied to every lane, so a literal never promotes float32.
"""

import operator
import platform
from collections.abc import Callable
from typing import Any, TypeAlias

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

# Names for what exists only in compiled code.
Pointer: TypeAlias = Any
Vector: TypeAlias = Any
Record: TypeAlias = Any

_FEATURES = (get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES).split(",")
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
VECTOR_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
REGISTERS = 16 if IS_X86 and VECTOR_BYTES < 64 else 32
HAS_BFLOAT16 = VECTOR_BYTES == 64 and "+avx512bf16" in _FEATURES

_INT32 = ir.IntType(32)
_MANTISSA = {32: 23, 64: 52}


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype = dtype
        self.lanes = lanes or VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"{self.lanes} x {dtype}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.lanes))


class Emitter:
    """Writes the instructions for one call. `kinds` are its arguments' Numba types, `result` its own."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder = context, builder
        self.kinds, self.result = signature.args, signature.return_type

    def spread(self, value: Any, kind: Any, like: VectorType) -> Any:
        if isinstance(kind, VectorType):
            return value
        blank = ir.Constant(self.context.get_value_type(like), None)
        first = self.builder.insert_element(blank, self.context.cast(self.builder, value, kind, like.dtype), _INT32(0))
        return self.shuffle(first, [0] * like.lanes)

    def shuffle(self, vector: Any, lanes: list[int], second: Any = None) -> Any:
        """The lanes are numbered on into `second`."""
        chosen = ir.Constant(ir.VectorType(_INT32, len(lanes)), lanes)
        return self.builder.shuffle_vector(vector, vector if second is None else second, chosen)

    def prefetch(self, pointer: Any) -> None:
        arguments = (_INT32(0), _INT32(2), _INT32(1))  # to read, into the second level, as data
        self.call("llvm.prefetch.p0", ir.VoidType(), self.builder.bitcast(pointer, cgutils.voidptr_t), *arguments)

    def load(self, pointer: Any, like: VectorType) -> Any:
        vector = self.context.get_value_type(like)
        return self.builder.load(self.builder.bitcast(pointer, vector.as_pointer()), align=4, typ=vector)

    def store(self, pointer: Any, vector: Any) -> None:
        self.builder.store(vector, self.builder.bitcast(pointer, vector.type.as_pointer()), align=4)

    def call(self, name: str, returns: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(returns, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, name), arguments)

    def call_kernel(self, address: Any, arguments: Any, kinds: Any) -> None:
        """Call a kernel that was compiled apart, for arguments of just these kinds. It returns nothing."""
        convention = self.context.call_conv
        function = self.builder.inttoptr(address, convention.get_function_type(types.none, kinds).as_pointer())
        convention.call_function(self.builder, function, types.none, kinds, arguments)

    def assemble(self, text: str, *vectors: Any) -> Any:
        """Return the result of one instruction on pairs of bfloat16, a type that llvmlite cannot name.

        `$0` is the result, and the vectors follow. Of three vectors, the first is also the result.
        """
        binding.initialize_native_asmparser()
        constraints = "=v,0,v,v" if len(vectors) == 3 else "=v,v,v"
        signature = ir.FunctionType(vectors[0].type, [vector.type for vector in vectors])
        return self.builder.asm(signature, text, constraints, vectors, side_effect=False)

    def pair_neighbours(self, first: Any, second: Any) -> Any:
        """Return the numbers of two vectors in order, each rounded to bfloat16."""
        return self.assemble("vcvtne2ps2bf16 $1, $2, $0", first, second)


def instruction(result_type: Callable[..., Any], *, key: Any = None, on: tuple[Any, ...] = ()) -> Callable[..., Any]:
    """Make a function of (emitter, LLVM values) callable from kernels, or make it the operator `key` on some types."""

    def define(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            # These loops are vectors already. LLVM's own unrolling would only slow short ones, and the compiling.
            builder.function.attributes.add("optsize")
            value = emit(Emitter(context, builder, signature), *arguments)
            return context.get_dummy_value() if value is None else value

        type_callable(key or emit)(lambda context: result_type)
        lower_builtin(key or emit, *(on or [types.VarArg(types.Any)]))(lower)
        return emit

    return define


def _define_operator(keys: list[Any], emit: Callable[[Any, Any, Any], Any], compares: bool = False) -> None:
    def vector_among(*kinds: Any) -> Any:
        return next((kind for kind in kinds if isinstance(kind, VectorType)), None)

    def result_type(left: Any, right: Any) -> Any:
        vector = vector_among(left, right)
        return VectorType(types.boolean, vector.lanes) if vector and compares else vector

    def lower(out: Emitter, *operands: Any) -> Any:
        like = vector_among(*out.kinds)
        return emit(out.builder, *(out.spread(*pair, like) for pair in zip(operands, out.kinds, strict=True)))

    for key in keys:
        instruction(result_type, key=key, on=(VectorType, types.Any))(lower)
        instruction(lambda left, right: None, key=key, on=(types.Number, VectorType))(lower)


def _arithmetic(on_floats: str, on_integers: str = "") -> Callable[[Any, Any, Any], Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        if isinstance(left.type.element, ir.IntType):
            return getattr(builder, on_integers)(left, right)
        # "contract" fuses a multiply and an add. Unlike fast-math, it keeps NaNs and the order of sums.
        return getattr(builder, on_floats)(left, right, flags=["contract"])

    return emit


def _less(builder: Any, left: Any, right: Any) -> Any:
    integers = isinstance(left.type.element, ir.IntType)
    return (builder.icmp_unsigned if integers else builder.fcmp_ordered)("<", left, right)


_define_operator([operator.add, operator.iadd], _arithmetic("fadd", "add"))
_define_operator([operator.sub, operator.isub], _arithmetic("fsub"))
_define_operator([operator.mul, operator.imul], _arithmetic("fmul", "mul"))
_define_operator([operator.truediv], _arithmetic("fdiv"))
_define_operator([operator.and_], _arithmetic("", "and_"))
_define_operator([operator.xor], _arithmetic("", "xor"))
_define_operator([operator.rshift], _arithmetic("", "lshr"))
_define_operator([operator.lt], _less, compares=True)
_define_operator([operator.gt], lambda builder, left, right: _less(builder, right, left), compares=True)


@instruction(
    lambda pointer, offset: pointer if isinstance(pointer, types.CPointer) else None,
    key=operator.add,
    on=(types.CPointer, types.Integer),
)
def _advance(out: Emitter, pointer: Any, offset: Any) -> Any:
    return out.builder.gep(pointer, [out.context.cast(out.builder, offset, out.kinds[1], types.intp)])


@instruction(lambda address, like: types.CPointer(like.dtype))
def pointer_at(out: Emitter, address: Any, like: Any) -> Any:
    """A pointer to the dtype of `like`: another pointer, an array, or a NumPy type such as `np.int32`."""
    return out.builder.inttoptr(address, out.context.get_value_type(out.result))


@instruction(lambda pointer: types.intp)
def lanes(out: Emitter, pointer: Any) -> Any:
    """How many of the pointer's numbers fill a vector."""
    return out.context.get_constant(types.intp, VectorType(out.kinds[0].dtype).lanes)


@instruction(lambda like: types.boolean)
def is_float32(out: Emitter, like: Any) -> Any:
    return out.context.get_constant(types.boolean, out.kinds[0].dtype == types.float32)


@instruction(lambda pointer: VectorType(pointer.dtype))
def load(out: Emitter, pointer: Any) -> Any:
    return out.load(pointer, out.result)


@instruction(lambda pointer: VectorType(types.float64))
def load_as_float64(out: Emitter, pointer: Any) -> Any:
    vector = out.load(pointer, VectorType(out.kinds[0].dtype, out.result.lanes))
    return out.builder.fpext(vector, out.context.get_value_type(out.result))


@instruction(lambda vector: vector)
def absolute(out: Emitter, vector: Any) -> Any:
    return out.call(f"llvm.fabs.v{out.result.lanes}f{out.result.dtype.bitwidth}", vector.type, vector)


@instruction(lambda pointer, value: types.none)
def store(out: Emitter, pointer: Any, value: Any) -> None:
    out.store(pointer, out.spread(value, out.kinds[1], VectorType(out.kinds[0].dtype)))


@instruction(lambda pointer: types.none)
def prefetch(out: Emitter, pointer: Any) -> None:
    """Start to bring this place into the cache. Any address is safe."""
    out.prefetch(pointer)


@instruction(lambda destination, source, count: types.none)
def copy(out: Emitter, destination: Any, source: Any, count: Any) -> None:
    cgutils.raw_memcpy(out.builder, destination, source, count, out.kinds[0].dtype.bitwidth // 8)


@instruction(lambda value, like: VectorType(like.dtype))
def spread(out: Emitter, value: Any, like: Any) -> Any:
    """A number in every lane, in the dtype of `like`."""
    return out.spread(value, out.kinds[0], out.result)


@instruction(lambda start, like: VectorType(types.uint32, VectorType(like.dtype).lanes))
def count_from(out: Emitter, start: Any, like: Any) -> Any:
    """start, start + 1, … as 32-bit integers, one for each lane of `like`."""
    starts = out.spread(start, out.kinds[0], out.result)
    return out.builder.add(starts, ir.Constant(starts.type, list(range(out.result.lanes))))


@instruction(lambda condition, yes, no: yes if isinstance(yes, VectorType) else no)
def where(out: Emitter, condition: Any, yes: Any, no: Any) -> Any:
    yes, no = out.spread(yes, out.kinds[1], out.result), out.spread(no, out.kinds[2], out.result)
    return out.builder.select(condition, yes, no)


@instruction(lambda vector: vector)
def sqrt(out: Emitter, vector: Any) -> Any:
    return out.call(f"llvm.sqrt.v{out.result.lanes}f{out.result.dtype.bitwidth}", vector.type, vector)


@instruction(lambda vector, coefficients: vector)
def polynomial(out: Emitter, vector: Any, coefficients: Any) -> Any:
    """c₀ + x·(c₁ + x·(c₂ + …)), from a tuple."""
    *lower, value = (
        out.spread(each, types.float64, out.result) for each in cgutils.unpack_tuple(out.builder, coefficients)
    )
    for coefficient in reversed(lower):
        value = out.builder.fadd(out.builder.fmul(value, vector, flags=["contract"]), coefficient, flags=["contract"])
    return value


@instruction(lambda vector: vector)
def low_bits_as_exponent(out: Emitter, vector: Any) -> Any:
    """Shift each float's lowest bits into its exponent field, leaving a power of two."""
    bits = out.result.dtype.bitwidth
    integers = ir.VectorType(ir.IntType(bits), out.result.lanes)
    mantissa_bits = ir.Constant(integers, [_MANTISSA[bits]] * out.result.lanes)
    return out.builder.bitcast(out.builder.shl(out.builder.bitcast(vector, integers), mantissa_bits), vector.type)


@instruction(lambda vector: vector)
def exponent_field(out: Emitter, vector: Any) -> Any:
    """Each positive float's exponent, with its bias, as a number."""
    bits, count = out.result.dtype.bitwidth, out.result.lanes
    integers = ir.VectorType(ir.IntType(bits), count)
    field = out.builder.lshr(out.builder.bitcast(vector, integers), ir.Constant(integers, [_MANTISSA[bits]] * count))
    return out.builder.sitofp(out.builder.trunc(field, ir.VectorType(_INT32, count)), vector.type)


@instruction(lambda first, second: first)
def pair_neighbours(out: Emitter, first: Any, second: Any) -> Any:
    """Each two neighbours as a pair of bfloat16, in one lane."""
    return out.pair_neighbours(first, second)


@instruction(lambda first, second: first)
def pair_lanes(out: Emitter, first: Any, second: Any) -> Any:
    """Each lane of `first` with that of `second`, as a pair of bfloat16."""
    count = out.result.lanes
    halves = out.builder.bitcast(out.pair_neighbours(first, second), ir.VectorType(ir.IntType(16), 2 * count))
    interleaved = out.shuffle(halves, [lane + start for lane in range(count) for start in (0, count)])
    return out.builder.bitcast(interleaved, first.type)


def _fold(out: Emitter, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while half := vector.type.count // 2:
        vector = combine(out.shuffle(vector, list(range(half))), out.shuffle(vector, list(range(half, 2 * half))))
    return out.builder.extract_element(vector, _INT32(0))


@instruction(lambda vector: vector.dtype)
def total(out: Emitter, vector: Any) -> Any:
    return _fold(out, vector, out.builder.fadd)


@instruction(lambda vector: vector.dtype)
def largest(out: Emitter, vector: Any) -> Any:
    return _fold(out, vector, lambda a, b: out.builder.select(_less(out.builder, a, b), b, a))


# Adam's running means decay into subnormal numbers, on which many x86 processors are very slow.
FLUSH_SUBNORMALS = 0x8040


def _on_control_register(out: Emitter, name: str, value: Any) -> Any:
    """Run "stmxcsr", which reads the register, or "ldmxcsr", which sets it. Off x86, nothing happens."""
    cell = cgutils.alloca_once_value(out.builder, value)
    if IS_X86:
        out.call(f"llvm.x86.sse.{name}", ir.VoidType(), out.builder.bitcast(cell, cgutils.voidptr_t))
    return out.builder.load(cell)


@instruction(lambda: types.uint32)
def float_mode(out: Emitter) -> Any:
    """This thread's floating-point control bits, on x86."""
    return _on_control_register(out, "stmxcsr", _INT32(0))


@instruction(lambda mode: types.none)
def set_float_mode(out: Emitter, mode: Any) -> None:
    _on_control_register(out, "ldmxcsr", out.context.cast(out.builder, mode, out.kinds[0], types.uint32))
