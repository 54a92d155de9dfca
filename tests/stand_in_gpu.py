"""A GPU for computers that have none.

Its tensors hold their numbers on the CPU, so results can be compared with the CPU's. But they say
that they are on the GPU, and refuse what a real one refuses: meeting a CPU tensor in one operation,
`.numpy()`, and on MPS double precision. It cannot show a real GPU's rounding, speed or kernels.
"""

import weakref
from collections import Counter

import torch
from torch import Tensor

_FACTORIES = (
    "arange",
    "as_tensor",
    "empty",
    "eye",
    "full",
    "ones",
    "rand",
    "randn",
    "tensor",
    "zeros",
)
#: torch lets these take tensors from both sides.
_CROSSING = {"copy_", "_has_compatible_shallow_copy_type", "__set__"}
#: These index a GPU's tensor with one from the CPU, but not the other way round.
_INDEXING = {"__getitem__", "__setitem__"}
_PLAIN_TO = Tensor.to


def _tensors(things):
    for thing in things:
        if isinstance(thing, Tensor):
            yield thing
        elif isinstance(thing, list | tuple):
            yield from _tensors(thing)


class OnGpu(Tensor):
    gpu = None

    device = property(lambda self: torch.device(OnGpu.gpu.kind))
    is_cpu = property(lambda self: False)
    is_cuda = property(lambda self: OnGpu.gpu.kind == "cuda")
    is_mps = property(lambda self: OnGpu.gpu.kind == "mps")

    def numpy(self, *_, **__):
        raise TypeError(f"can't convert {self.device} device type tensor to numpy")

    __array__ = numpy

    def cpu(self):
        OnGpu.gpu.run("cpu")
        with torch._C.DisableTorchFunctionSubclass():
            return self.clone()

    def __deepcopy__(self, memo):
        return self.clone()

    @classmethod
    def __torch_function__(cls, function, types, args=(), options=None):
        name, options = function.__name__, options or {}
        if name != "__get__":
            cls.gpu.run(name)
        checked = [*args, *options.values()]
        if name in _INDEXING and isinstance(args[0], OnGpu):
            del checked[1]
        with torch._C.DisableTorchFunctionSubclass():
            # A CPU tensor with no dimensions counts as a plain number.
            strays = [t for t in _tensors(checked) if not isinstance(t, OnGpu) and t.dim()]
        if strays and name not in _CROSSING:
            raise RuntimeError(f"Expected all tensors to be on the same device, in {name}")
        result = super().__torch_function__(function, types, args, options)
        if name == "__get__" and type(result) is Tensor:
            result = result.as_subclass(OnGpu)  # A parameter's `.grad`.
        for tensor in _tensors([result]):
            cls.gpu.hold(tensor)
        return result


class StandInGpu:
    def __init__(self, monkeypatch, kind="cuda"):
        self.kind = kind
        #: How often each operation ran on it, and cuDNN's precision at each recurrent layer.
        self.operations, self.recurrent_precisions = Counter(), set()
        #: For each time that its cache was emptied, how many tensors were still on it.
        self.left_at_release = []
        #: Once set, every operation raises this, as after a real GPU's fatal error.
        self.error = None
        self._held = weakref.WeakValueDictionary()
        patch = monkeypatch.setattr
        patch(OnGpu, "gpu", self)
        patch(torch.cuda, "is_available", lambda: kind == "cuda")
        patch(torch.backends.mps, "is_available", lambda: kind == "mps")
        patch(torch.cuda, "get_device_name", lambda: "Stand-in")
        patch(torch.cuda, "get_device_capability", lambda: (6, 1))
        patch(torch.cuda, "is_bf16_supported", lambda including_emulation=True: False)
        patch(torch.cuda, "is_current_stream_capturing", lambda: False)
        for module in (torch.cuda, torch.mps):
            patch(module, "empty_cache", lambda: self.left_at_release.append(len(self._held)))
            patch(module, "manual_seed", lambda seed: None)
            patch(module, "get_rng_state", lambda device: None)
            patch(module, "set_rng_state", lambda state, device: None)
        # Otherwise `Module.to` keeps its parameters, and only swaps their numbers.
        patch(torch.__future__, "_overwrite_module_params_on_conversion", True)
        patch(Tensor, "to", lambda tensor, *args, **options: self._to(tensor, *args, **options))
        for name in _FACTORIES:
            patch(torch, name, self._placing(getattr(torch, name)))

    def run(self, operation):
        if self.error:
            raise self.error()
        self.operations[operation] += 1
        if operation in ("lstm", "gru", "rnn_tanh"):
            self.recurrent_precisions.add(torch.backends.cudnn.rnn.fp32_precision)

    def hold(self, tensor):
        with torch._C.DisableTorchFunctionSubclass():
            if self.kind == "mps" and tensor.dtype == torch.float64:
                raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
        self._held[id(tensor)] = tensor
        return tensor

    def _is_here(self, where):
        return isinstance(where, str | torch.device) and torch.device(where).type == self.kind

    def _to(self, tensor, *args, **options):
        where = options.get("device", args[0] if args else None)
        if not isinstance(where, str | torch.device):
            return _PLAIN_TO(tensor, *args, **options)
        if not (self._is_here(where) or isinstance(tensor, OnGpu)):
            return _PLAIN_TO(tensor, *args, **options)
        self.run("to")
        crosses = self._is_here(where) != isinstance(tensor, OnGpu)
        dtype = options.get("dtype", args[1] if len(args) > 1 else None)
        with torch._C.DisableTorchFunctionSubclass():
            moved = _PLAIN_TO(tensor, "cpu", dtype, copy=crosses or options.get("copy", False))
            return self.hold(moved.as_subclass(OnGpu)) if self._is_here(where) else moved

    def _placing(self, factory):
        def make(*args, **options):
            if not self._is_here(options.get("device")):
                return factory(*args, **options)
            return factory(*args, **options | {"device": "cpu"}).to(self.kind)

        return make
