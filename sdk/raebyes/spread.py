"""One array's variance and its first NaN or infinity, worked out by the library that owns it.

No library is imported here: a value can only come from one that is loaded already. Each reduction shifts by
an element of the array, because the rounding of a large mean alone would make a flat array look varied.
A NaN or an infinity spoils the variance, so it is looked for only then.
"""

from __future__ import annotations

import cmath
import math
import numbers
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple


class Spread(NamedTuple):
    size: int
    variance: float = 0.0
    # The index and the value of the first element that is not finite.
    flaw: tuple[tuple[int, ...], complex] | None = None


def is_a(value: object, module: str, *names: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and any(isinstance(value, getattr(loaded, name, ())) for name in names)


def is_number(kind: type) -> bool:
    # NumPy registers its durations as integers.
    countable = issubclass(kind, (numbers.Complex, Decimal)) and kind.__name__ != "timedelta64"
    return countable and kind is not bool


def is_abstract(value: Any) -> bool:
    """Whether an array has no numbers to look at, as under `jax.jit` or `torch.vmap`."""
    if is_a(value, "torch", "Tensor"):
        return bool(value.is_meta or sys.modules["torch"]._C._functorch.is_functorch_wrapped_tensor(value))
    return is_a(value, "jax.core", "Tracer")


def wait_for(value: Any) -> bool:
    """Whether a device may still have been working on the value. It is done now."""
    if is_a(value, "jax", "Array"):
        value.block_until_ready()
        return True
    if not is_a(value, "torch", "Tensor") or value.device.type == "cpu":
        return False
    value.detach().sum().cpu()  # queued behind the work, on whatever kind of device
    return True


def of_library(value: Any) -> Spread | None:
    """None for flags, text and whatever is no array."""
    if is_a(value, "numpy", "ndarray"):
        return _of_masked(value) if is_a(value, "numpy.ma", "MaskedArray") else _of_numpy(value)
    if is_a(value, "torch", "Tensor"):
        return _of_torch(value.detach())
    if is_a(value, "jax", "Array"):
        return _of_jax(value)
    if is_a(value, "pandas", "Series", "Index") or is_a(value, "pandas.api.extensions", "ExtensionArray"):
        return _of_pandas(value)
    return _of_sparse(value) if is_a(value, "scipy.sparse", "spmatrix", "sparray") else None


def of_numbers(cells: Sequence[Any], shape: Sequence[int]) -> Spread:
    """None stands for a gap."""
    values = cells
    if not set(map(type, cells)) <= {int, float}:
        values = [_plain(cell) for cell in cells if cell is not None]
    try:
        variance = _variance(values) if values else 0.0
    except (OverflowError, ValueError):
        variance = math.inf
    if math.isfinite(variance):
        return Spread(len(values), variance)
    for place, cell in enumerate(cells):
        if cell is not None and not _is_finite(cell):
            return Spread(len(values), flaw=(_unravel(place, shape), _plain(cell)))
    return Spread(len(values), math.inf)


def _plain(number: Any) -> complex:
    if isinstance(number, numbers.Integral):
        return int(number)
    if isinstance(number, Decimal) and number.is_nan():
        return math.nan
    try:
        return float(number) if isinstance(number, (numbers.Real, Decimal)) else complex(number)
    except OverflowError:
        return int(number)


def _is_finite(number: Any) -> bool:
    if isinstance(number, Decimal):
        return number.is_finite()
    return isinstance(number, numbers.Rational) or cmath.isfinite(number)


def _variance(values: Sequence[complex]) -> float:
    first, count = values[0], len(values)
    mean = sum(each - first for each in values) / count
    return math.fsum(abs(each - first - mean) ** 2 for each in values) / count


def _unravel(place: int, shape: Sequence[int]) -> tuple[int, ...]:
    index = []
    for length in reversed(shape):
        place, rest = divmod(place, length)
        index.append(rest)
    return tuple(reversed(index))


def _checked(library: Any, array: Any, variance: float) -> Spread:
    """Finite numbers can overflow the variance too, and are then anything but flat."""
    size = math.prod(array.shape)
    if math.isfinite(variance):
        return Spread(size, max(variance, 0.0))
    finite = library.isfinite(array)
    if finite.all():
        return Spread(size, math.inf)
    index = _unravel(int((finite.reshape(-1) * 1).argmin()), array.shape)
    return Spread(size, flaw=(index, array[index].item()))


def _of_numpy(array: Any) -> Spread | None:
    np = sys.modules["numpy"]
    array = np.asarray(array)
    if array.dtype.kind == "V" and np.can_cast(array.dtype, np.float32):
        array = array.astype(np.float32)  # bfloat16 and its kin
    if array.dtype.kind not in "iufc":
        return None
    if not array.size:
        return Spread(0)
    with np.errstate(all="ignore"):
        cells = np.atleast_1d(array)
        if array.dtype.kind in "iu":
            # Exact, where a float would round integers past 2**53 together. Unsigned undoes a wrap.
            shifted = (cells - cells.min()).view(f"u{array.itemsize}")
        else:
            # A typical element leaves a small mean, whose own rounding then does not matter.
            sample = np.sort(cells.flat[:: array.size // 1000 + 1])
            typical = sample[len(sample) // 2]
            shifted = np.subtract(cells, typical, dtype=np.promote_types(array.dtype, np.float32))
        shifted = shifted.ravel("K")
        parts = (shifted.real, shifted.imag) if array.dtype.kind == "c" else (shifted,)
        wide = np.promote_types(parts[0].dtype, np.float64)
        variance = sum(
            np.einsum("i,i", part, part, dtype=wide) / array.size - wide.type(part.mean()) ** 2
            for part in parts
        )
        return _checked(np, array, float(variance))


def _of_masked(array: Any) -> Spread | None:
    spread = _of_numpy(array.compressed())
    if not spread or not spread.flaw:
        return spread
    return _of_numpy(array.filled(0))  # for the index in the whole array


def _of_pandas(column: Any) -> Spread | None:
    if column.dtype.kind not in "iufc":
        return None
    if is_a(column.dtype, "numpy", "dtype"):
        return _of_numpy(column.to_numpy())
    # A nullable column has NA where NumPy has NaN.
    gaps = sys.modules["pandas"].isna(column).any()
    exact = getattr(column.dtype, "numpy_dtype", None)
    return _of_numpy(column.to_numpy(dtype=float, na_value=math.nan) if gaps else column.to_numpy(exact))


def _of_sparse(matrix: Any) -> Spread | None:
    if matrix.format not in ("csr", "csc") or not matrix.has_canonical_format:
        matrix = matrix.tocoo(copy=True)
        matrix.sum_duplicates()
    stored = _of_numpy(matrix.data)
    if stored and stored.flaw:
        cells, ((place,), value) = matrix.tocoo(), stored.flaw
        axes = getattr(cells, "coords", None) or (cells.row, cells.col)
        return stored._replace(flaw=(tuple(int(axis[place]) for axis in axes), value))
    return stored and _with_zeros(stored, matrix.data, math.prod(matrix.shape))


def _with_zeros(stored: Spread, values: Any, size: int) -> Spread:
    """No more zeros count than there are stored values, or every large sparse matrix would be flat."""
    if not stored.size:
        return Spread(size)
    share = stored.size / min(size, 2 * stored.size)
    mean = abs(complex(values.sum())) / stored.size
    return Spread(size, share * stored.variance + share * (1 - share) * mean * mean)


def _of_torch(tensor: Any) -> Spread | None:
    torch = sys.modules["torch"]
    if tensor.dtype == torch.bool:
        return None
    if "sparse" in str(tensor.layout):
        return _of_sparse_torch(tensor.to_sparse().coalesce())
    tensor = tensor.dequantize() if tensor.is_quantized else tensor
    if not tensor.numel():
        return Spread(0)
    if tensor.is_complex():
        tensor = tensor.to(torch.promote_types(tensor.dtype, torch.complex64))
    elif not tensor.is_floating_point():
        tensor = (tensor.long() - tensor[(0,) * tensor.ndim].long()).float()
    elif tensor.element_size() < 4:
        tensor = tensor.float()
    shifted = tensor - tensor[(0,) * tensor.ndim]
    return _checked(torch, tensor, float(shifted.var(unbiased=False)))


def _of_sparse_torch(tensor: Any) -> Spread | None:
    stored = _of_torch(tensor.values())
    if stored and stored.flaw:
        (place, *dense), value = stored.flaw
        return stored._replace(flaw=((*tensor.indices()[:, place].tolist(), *dense), value))
    return stored and _with_zeros(stored, tensor.values(), tensor.numel())


def _of_jax(array: Any) -> Spread | None:
    jax = sys.modules["jax"]
    jnp = jax.numpy
    if not jnp.issubdtype(array.dtype, jnp.number):
        return None
    if not array.size:
        return Spread(0)
    # A constant that is returned during a trace would have its reduction traced too.
    with jax.ensure_compile_time_eval():
        if jnp.issubdtype(array.dtype, jnp.integer):
            shifted = (array - array.min()).view(f"u{array.dtype.itemsize}").astype(jnp.float32)
        else:
            array = array.astype(jnp.float32) if array.dtype.itemsize < 4 else array
            shifted = array - array[(0,) * array.ndim]
        return _checked(jnp, array, float(shifted.var()))
