"""One rank on a simulated GPU, among others that do exactly as it does."""

from types import SimpleNamespace

import torch
import torch.distributed as dist

from gensim_torch_sgns.distributed import group, replica


def join_twins(patch, ranks, backends):
    """Collectives give what `ranks` equal ranks would. `backends` gets each one's name and device."""

    def all_reduce(tensor, op=None, group=None, async_op=False):
        backends.add((group, tensor.device.type))
        if op is not dist.ReduceOp.MAX:
            tensor *= ranks
        return SimpleNamespace(wait=lambda: None)

    def all_gather(parts, tensor, group):
        backends.add((group, tensor.device.type))
        for part in parts:
            part.copy_(tensor)

    stand_ins = {"all_reduce": all_reduce, "all_gather": all_gather, "get_world_size": lambda: ranks}
    for name, stand_in in (stand_ins | {"is_nccl_available": lambda: True}).items():
        patch.setattr(dist, name, stand_in)
    patch.setattr(torch.cuda, "set_device", lambda device: None)
    patch.setattr(group, "group", lambda backend="gloo": backend)
    patch.setattr(replica, "gather", lambda own: [own and f"{own} of {rank}" for rank in range(ranks)])
