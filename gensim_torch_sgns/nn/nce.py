"""Noise-contrastive estimation for any classifier, with the meaning of `tf.nn.nce_loss`."""

from functools import lru_cache

import torch
from torch import Generator, Tensor
from torch.nn import functional

from .losses import logistic_loss
from .samplers import LogUniformSampler


def nce_loss(
    weights: Tensor,
    biases: Tensor,
    labels: Tensor,
    inputs: Tensor,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: tuple[Tensor, Tensor, Tensor] | None = None,
    remove_accidental_hits: bool = False,
    *,
    generator: Generator | None = None,
) -> Tensor:
    """The loss (batch,) of telling `labels` (batch, num_true) from negatives that the batch shares.

    A class's logit is `inputs` (batch, size) times its row of `weights` (num_classes, size), plus its bias,
    less the log of its expected count among the negatives. Each true class has the label 1 / `num_true`.
    `sampled_values` is what a sampler's `sample` gives; by default, log-uniform noise without repeats.
    `remove_accidental_hits` skips a negative for the examples that have it as a true class.
    """
    batch, size = len(inputs), inputs.shape[-1]
    _check_shape("inputs", inputs, batch, size)
    _check_shape("weights", weights, num_classes, size)
    _check_shape("biases", biases, num_classes)
    _check_shape("labels", labels, batch, num_true)
    if sampled_values is None:
        sampler = _default_sampler(num_classes, labels.device)
        sampled_values = sampler.sample(labels, num_sampled, unique=True, generator=generator)
    sampled, true_count, sampled_count = (values.detach() for values in sampled_values)
    _check_shape("sampled_values[0]", sampled, num_sampled)
    _check_shape("sampled_values[1]", true_count, batch, num_true)
    _check_shape("sampled_values[2]", sampled_count, num_sampled)

    def logits(classes: Tensor, expected_count: Tensor) -> Tensor:
        dots = torch.einsum("...d,...kd->...k", inputs, functional.embedding(classes, weights))
        return dots + biases[classes] - expected_count.log()

    true = logits(labels, true_count)
    true_loss = functional.binary_cross_entropy_with_logits(
        true, torch.full_like(true, 1 / num_true), reduction="none"
    )
    noise_loss = logistic_loss(-logits(sampled, sampled_count))
    if remove_accidental_hits:
        noise_loss = noise_loss.masked_fill((labels[:, :, None] == sampled).any(1), 0)
    return true_loss.sum(1) + noise_loss.sum(1)


@lru_cache(maxsize=4)
def _default_sampler(num_classes: int, device: torch.device) -> LogUniformSampler:
    return LogUniformSampler(num_classes).to(device)


def _check_shape(name: str, tensor: Tensor, *shape: int) -> None:
    """Broadcasting would turn most wrong shapes into a wrong loss, with no error."""
    if tensor.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {tuple(tensor.shape)}")
