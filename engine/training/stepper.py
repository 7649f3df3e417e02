"""One step of training, as fast as the device allows: fused Adam and, on NVIDIA, graph replay."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from lesionlens.engine.models.runtimes.cuda import WARM_UP_PASSES, Recording, aside, side_stream
from lesionlens.engine.training.processes import process_count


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
        self._stream = side_stream(device) if process_count() == 1 else None
        self._forward: nn.Module = objective
        if process_count() > 1:
            gpus = [device] if device.type == "cuda" else None
            # A truncated backbone may keep layers that it never runs.
            self._forward = DistributedDataParallel(objective, gpus, find_unused_parameters=True)
        self._optimiser = torch.optim.AdamW(
            [parameter for parameter in objective.parameters() if parameter.requires_grad],
            # A graph would freeze a plain number.
            lr=0.0 if self._stream is None else torch.zeros((), device=device),
            weight_decay=objective.weight_decay,
            fused=True,
        )
        self._steps = 0
        self._recording: Recording[Tensor] | None = None

    def step(self, patches: Tensor, labels: Tensor, learning_rate: float) -> Tensor:
        """(2,): the loss and the spread, on the device, which is not waited for."""
        group = self._optimiser.param_groups[0]
        self._steps += 1
        if self._stream is None:
            group["lr"] = learning_rate
            return self.compute(patches, labels)
        group["lr"].fill_(learning_rate)
        if self._steps <= WARM_UP_PASSES:
            with aside(self._stream):
                figures = self.compute(patches, labels)
            return figures.clone()
        if self._recording is None:
            # Only now, or torch warns of the steps before. Fused Adam's state is the same for both.
            group["capturable"] = True
            self._optimiser.zero_grad()  # the graph makes its gradients in memory of its own
            self._recording = Recording(self.compute, self._stream, patches, labels)
        return self._recording(patches, labels).clone()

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
