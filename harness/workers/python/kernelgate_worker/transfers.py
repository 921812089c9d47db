"""Tensors between the memory that is shared with the gate and the GPU's own."""

from __future__ import annotations

import torch

from . import wire
from .channel import Message
from .devices import Input
from .layer import Layer

# The gate puts as many after each input in shared memory, and looks at them after the call.
_GUARD_BYTES = 256
_WORD = 8
# Smaller copies gain nothing from pinned memory. Past the most, the gaps of a far layout begin.
_LEAST_PINNED, _MOST_PINNED = 1 << 20, 1 << 31
# Of a tensor that is mostly gaps and spans more than this, only the elements cross.
_MOST_GAP_BYTES = 256 << 20


class Crossing:
    """Copies to and from one region, which is pinned as far as it is used."""

    def __init__(self, layer: Layer, region: wire.Region) -> None:
        self._layer = layer
        self._region = region
        self._pinned = 0
        self._edition = b""
        self._may_pin = True

    def up(self, device: int, host: int, size: int) -> None:
        for start, length in self._pieces(host, size):
            self._layer.copy(device + start, host + start, length)

    def down(self, host: int, device: int, size: int) -> None:
        for start, length in self._pieces(host, size):
            self._layer.copy(host + start, device + start, length)

    def _pieces(self, host: int, size: int) -> list[tuple[int, int]]:
        """One copy may not reach from pinned memory into other."""
        # Torch's streams may still be using either end.
        self._layer.synchronise()
        offset = host - self._region.address
        wanted = self._may_pin and size >= _LEAST_PINNED and offset + size < _MOST_PINNED
        grows = wanted and offset + size > self._pinned
        # Pinned pages that the gate has given back are no longer the ones that it reads.
        if self._pinned and (grows or self._edition != self._region.edition()):
            self._layer.unpin(self._region.address)
            self._pinned = 0
        if wanted and not self._pinned:
            self._edition = self._region.edition()
            end = -(-(offset + size) // _LEAST_PINNED) * _LEAST_PINNED
            self._may_pin = self._layer.pin(self._region.address, end)
            self._pinned = end if self._may_pin else 0
        inside = min(max(self._pinned - offset, 0), size)
        return [piece for piece in ((0, inside), (inside, size - inside)) if piece[1]]


class Unpinned(Input):
    """A copy. CUDA refuses to read from a region that is pinned in part, as the shared one is."""

    def __init__(self, shared: torch.Tensor) -> None:
        self._shared = shared
        super().__init__(shared.clone())

    def write_back(self) -> bool:
        self._shared.copy_(self.tensor.detach())
        return True


class Uploaded(Input):
    """With its strides, its offset and its guard bytes, so that it is as awkward as the gate's."""

    def __init__(self, shared: torch.Tensor, device: str, layer: Layer, crossing: Crossing) -> None:
        self._shared, self._layer, self._crossing = shared, layer, crossing
        lead = int(shared.storage_offset())
        self._host = shared.data_ptr() - lead * shared.dtype.itemsize
        size = lead * shared.dtype.itemsize + _span_bytes(shared) + _GUARD_BYTES
        self._size = -(-size // _WORD) * _WORD
        self.is_vast = _is_mostly_gaps(shared) and size > _MOST_GAP_BYTES
        # By the whole, and not by what is free, so that both sides get the same answer.
        if self.is_vast and size > torch.cuda.mem_get_info()[1] // 4:
            raise MemoryError("this layout does not fit in the GPU's memory")
        try:
            self._memory = torch.empty(self._size, dtype=torch.uint8, device=device)
        except torch.cuda.OutOfMemoryError:
            if self.is_vast:
                raise MemoryError("this layout does not fit in the GPU's memory") from None
            raise
        self._address = self._memory.data_ptr()
        self._view = torch.empty(0, dtype=shared.dtype, device=device).set_(
            self._memory.untyped_storage(), lead, shared.shape, shared.stride()
        )
        super().__init__(self._view.detach())
        if self.is_vast:
            self._view.copy_(shared)
        else:
            crossing.up(self._address, self._host, self._size)
            self._digest = layer.digest(self._address, self._size)

    def write_back(self) -> bool:
        if self._memory.data_ptr() != self._address:
            raise RuntimeError("the kernel gave one of its inputs other memory")
        if self.is_vast:
            self._shared.copy_(self._view)
            return True
        self._layer.synchronise()
        if self._layer.digest(self._address, self._size) == self._digest:
            return False
        self._crossing.down(self._host, self._address, self._size)
        return True


def download(
    tensor: torch.Tensor, region: wire.Region, layer: Layer, crossing: Crossing
) -> Message:
    """As far as can be with no kernel, which would count as the call's."""
    size = _span_bytes(tensor)
    if not _is_mostly_gaps(tensor) or size > _MOST_GAP_BYTES or tensor.is_conj() or tensor.is_neg():
        return region.put(tensor, crossing.down)
    span = torch.empty(size, dtype=torch.uint8, device="cpu")
    layer.synchronise()
    layer.copy(span.data_ptr(), tensor.data_ptr(), size)
    return region.put(span.view(tensor.dtype).as_strided(tensor.shape, tensor.stride()))


def _span_bytes(tensor: torch.Tensor) -> int:
    return wire.span_of(tensor.shape, tensor.stride()) * tensor.dtype.itemsize


def _is_mostly_gaps(tensor: torch.Tensor) -> bool:
    return wire.is_mostly_gaps(tensor.shape, tensor.stride())
