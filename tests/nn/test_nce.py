"""`nce_loss` means what `tf.nn.nce_loss` means."""

import pytest
import torch
from torch.testing import assert_close

from gensim_torch_sgns.nn import LogUniformSampler, nce_loss

# What TensorFlow 2.22.1 gives for `arguments` below, by (num_true, remove_accidental_hits):
# the losses, then the flattened gradients of their sum for the weights, the biases and the inputs.
TENSORFLOW = {
    (1, False): [
        [4.93161, 5.339058],
        [0.817345, -0.09605, -0.110618, -0.294982, -0.217847, 0.952303, 1.135732, 0.286195],
        [1.047698, -0.368727, 0.403591, 1.76504],
        [0.809047, -1.427168, -0.964477, 1.623982],
    ],
    (1, True): [
        [4.633324, 5.339058],
        [0.817345, -0.09605, -0.110618, -0.294982, -0.475758, 1.081259, 1.135732, 0.286195],
        [1.047698, -0.368727, 0.14568, 1.76504],
        [1.00248, -1.942991, -0.964477, 1.623982],
    ],
    (2, False): [
        [5.480166, 6.363182],
        [0.766068, -0.232788, 0.039382, 0.105018, 0.282153, 0.702303, 1.50176, 0.103181],
        [0.876775, 0.131273, 0.903591, 2.131069],
        [0.47065, -0.317359, -0.299939, 1.919906],
    ],
    (2, True): [
        [3.171751, 5.964082],
        [0.667345, -0.49605, 0.039382, 0.105018, 0.024242, 0.831259, 0.635732, 0.536195],
        [0.547698, 0.131273, 0.64568, 1.26504],
        [0.57748, -1.092991, -0.464477, 2.248982],
    ],
}


def arguments(num_true=1, sampled=(0, 2, 3)):
    labels, sampled = torch.tensor([[2, 3], [1, 0]])[:, :num_true], torch.tensor(sampled)
    counts = torch.tensor([1.3, 0.75, 0.5, 0.4])
    return {
        "weights": torch.tensor([[0.5, -1], [1.5, 0.25], [-0.75, 2], [0.1, 0.3]], requires_grad=True),
        "biases": torch.tensor([0.2, -0.4, 0, 1], requires_grad=True),
        "labels": labels,
        "inputs": torch.tensor([[1, -0.5], [0.3, 0.8]], requires_grad=True),
        "num_sampled": len(sampled),
        "num_classes": 4,
        "num_true": num_true,
        "sampled_values": (sampled, counts[labels], counts[sampled]),
    }


@pytest.mark.parametrize(("num_true", "remove"), TENSORFLOW)
def test_values_and_gradients_are_tensorflows(num_true, remove):
    given = arguments(num_true)
    loss = nce_loss(**given, remove_accidental_hits=remove)
    gradients = torch.autograd.grad(loss.sum(), [given[name] for name in ("weights", "biases", "inputs")])
    for ours, theirs in zip((loss, *gradients), TENSORFLOW[num_true, remove], strict=True):
        assert_close(ours.flatten(), torch.tensor(theirs))


def test_every_copy_of_an_accidental_hit_is_removed():
    repeated = nce_loss(**arguments(sampled=(2, 0, 2)), remove_accidental_hits=True)
    assert_close(repeated[0], nce_loss(**arguments(sampled=(0,)))[0])


def test_the_default_noise_is_log_uniform_without_repeats():
    given = arguments()
    for seed in range(10):
        first, second = (torch.Generator().manual_seed(seed) for _ in range(2))
        noise = LogUniformSampler(4).sample(given["labels"], 3, unique=True, generator=first)
        default = nce_loss(**given | {"sampled_values": None}, generator=second)
        assert_close(default, nce_loss(**given | {"sampled_values": noise}))


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"labels": torch.tensor([2, 1])}, "labels"),
        ({"num_true": 2}, "labels"),
        ({"num_classes": 5}, "weights"),
        ({"biases": torch.zeros(4, 1)}, "biases"),
        ({"num_sampled": 2}, "sampled_values"),
        ({"num_sampled": 5, "sampled_values": None}, "num_sampled"),
    ],
)
def test_a_wrong_shape_is_named(change, name):
    with pytest.raises(ValueError, match=name):
        nce_loss(**arguments() | change)
