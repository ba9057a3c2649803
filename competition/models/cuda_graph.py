"""Replay a whole training step as one CUDA graph, with no launch gaps between its kernels."""

from collections.abc import Callable

import torch
from torch import Tensor

# Lazy set-up (optimiser state, cuBLAS handles) must be over before the capture.
_EAGER_STEPS = 3


class GraphedStep:
    """Calls `step` as it is a few times, and replays it from then on. Shapes must not change."""

    def __init__(self, step: Callable[..., Tensor]) -> None:
        self._step = step
        self._calls = 0
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()

    def __call__(self, *inputs: Tensor) -> Tensor:
        self._calls += 1
        if self._calls <= _EAGER_STEPS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                loss = self._step(*inputs)
            torch.cuda.current_stream().wait_stream(self._stream)
            return loss
        if self._calls == _EAGER_STEPS + 1:
            self._inputs = [tensor.clone() for tensor in inputs]
            # A cluster worker's other threads may touch CUDA during the capture.
            with torch.cuda.graph(
                self._graph, stream=self._stream, capture_error_mode="thread_local"
            ):
                self._loss = self._step(*self._inputs)
        for fixed, fresh in zip(self._inputs, inputs, strict=True):
            fixed.copy_(fresh)
        self._graph.replay()
        return self._loss.clone()
