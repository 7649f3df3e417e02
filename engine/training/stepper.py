"""One step of training, as fast as the device allows: fused Adam and, on NVIDIA, graph replay."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from lesionlens.engine.training.processes import process_count

_STEPS_BEFORE_CAPTURE = 3


class Objective(nn.Module, ABC):
    """A network together with its views and its loss."""

    weight_decay = 0.0

    @abstractmethod
    def forward(self, patches: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The batch's loss, and the spread of its embeddings or NaN."""

    @abstractmethod
    def finish(self, patches: Tensor, batch_size: int) -> nn.Module:
        """The part that is kept once training on `patches` has ended."""

    def rate_factor(self, progress: float) -> float:
        """What the learning rate is multiplied by, from 0 to 1 of the way through training."""
        return 1.0

    def after_step(self) -> None:
        """Work that follows each change of the weights."""


class Stepper:
    """Trains an objective on batches that all have one shape."""

    def __init__(self, objective: Objective, device: torch.device) -> None:
        self.objective = objective.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self._device = device
        self._replays = device.type == "cuda" and process_count() == 1
        self._forward: nn.Module = objective
        if process_count() > 1:
            gpus = [device] if device.type == "cuda" else None
            # A truncated backbone may keep layers that it never runs.
            self._forward = DistributedDataParallel(objective, gpus, find_unused_parameters=True)
        self._optimiser = torch.optim.AdamW(
            [parameter for parameter in objective.parameters() if parameter.requires_grad],
            # A graph would freeze a plain number.
            lr=torch.zeros((), device=device) if self._replays else 0.0,
            weight_decay=objective.weight_decay,
            fused=True,
            capturable=self._replays,
        )
        self._steps = 0
        self._recording: _Recording | None = None

    def step(self, patches: Tensor, labels: Tensor, learning_rate: float) -> Tensor:
        """(2,): the loss and the spread, on the device, which is not waited for."""
        group = self._optimiser.param_groups[0]
        self._steps += 1
        if not self._replays:
            group["lr"] = learning_rate
            return self.compute(patches, labels)
        group["lr"].fill_(learning_rate)
        with torch.cuda.device(self._device):
            if self._steps <= _STEPS_BEFORE_CAPTURE:
                return self._warm_up(patches, labels)
            self._recording = self._recording or _Recording(self, patches, labels)
            return self._recording.replay(patches, labels)

    def compute(self, patches: Tensor, labels: Tensor) -> Tensor:
        """A step at the present learning rate, without a graph."""
        self._optimiser.zero_grad()
        loss, spread = self._forward(patches, labels)
        loss.backward()
        self._optimiser.step()
        self.objective.after_step()
        return torch.stack([loss.detach(), spread.detach()])

    def state(self) -> dict[str, Tensor]:
        """All that `restore` needs to carry on exactly."""
        tensors = {f"weights/{name}": part for name, part in self.objective.state_dict().items()}
        for index, moments in self._optimiser.state_dict()["state"].items():
            tensors |= {f"adam/{index}/{name}": part for name, part in moments.items()}
        return tensors

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        parameters = self._optimiser.param_groups[0]["params"]
        weights = {}
        for path, tensor in tensors.items():
            match path.split("/"):
                case ["weights", name]:
                    weights[name] = tensor
                case ["adam", index, name]:
                    parameter = parameters[int(index)]
                    # Fused Adam walks raw memory, so a moment needs its parameter's layout.
                    like = parameter.new_zeros(()) if name == "step" else parameter
                    self._optimiser.state[parameter][name] = torch.empty_like(like).copy_(tensor)
        self.objective.load_state_dict(weights)

    def _warm_up(self, patches: Tensor, labels: Tensor) -> Tensor:
        """A real step on a side stream, as capture requires of the steps before it."""
        main, side = torch.cuda.current_stream(), torch.cuda.Stream()
        side.wait_stream(main)
        with torch.cuda.stream(side):
            figures = self.compute(patches, labels)
        main.wait_stream(side)
        return figures.clone()


class _Recording:
    """A whole step, views and optimiser included, as a CUDA graph."""

    def __init__(self, stepper: Stepper, patches: Tensor, labels: Tensor) -> None:
        self._patches, self._labels = patches.clone(), labels.clone()
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph):
            self._figures = stepper.compute(self._patches, self._labels)

    def replay(self, patches: Tensor, labels: Tensor) -> Tensor:
        self._patches.copy_(patches)
        self._labels.copy_(labels)
        self._graph.replay()
        return self._figures.clone()
