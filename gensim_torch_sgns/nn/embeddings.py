"""The weights of a word2vec model, as a PyTorch module."""

import torch
from torch import Tensor
from torch.nn import Module, Parameter, functional


class Embeddings(Module):
    """Wraps the given tensors as parameters, without copying them.

    - `inputs` (words, size): the word vectors, gensim's `wv.vectors`.
    - `outputs` (words, size): the targets of negative sampling, gensim's `syn1neg`.
    - `biases` (words,): added to the outputs' logits by NCE.
    - `nodes` (words, size): the Huffman tree's inner nodes, gensim's `syn1`.

    With `sparse`, gradients are sparse tensors, as in `torch.nn.Embedding`.
    """

    def __init__(
        self,
        inputs: Tensor,
        outputs: Tensor | None = None,
        biases: Tensor | None = None,
        nodes: Tensor | None = None,
        *,
        sparse: bool = False,
    ) -> None:
        super().__init__()
        self.inputs = Parameter(inputs)
        self.outputs = None if outputs is None else Parameter(outputs)
        self.biases = None if biases is None else Parameter(biases)
        self.nodes = None if nodes is None else Parameter(nodes)
        self.sparse = sparse

    def embed(self, words: Tensor) -> Tensor:
        """The input rows of `words`: (...) to (..., size)."""
        return functional.embedding(words, self.inputs, sparse=self.sparse)

    def word_logits(self, hidden: Tensor, words: Tensor) -> Tensor:
        """Score `hidden` (n, size) against the outputs of `words`, (n, k) or a shared (k,): gives (n, k)."""
        logits = self._dots(hidden, self.outputs, words)
        if self.biases is None:
            return logits
        biases = torch.gather(self.biases, 0, words.flatten().long(), sparse_grad=self.sparse)
        return logits + biases.view(words.shape)

    def node_logits(self, hidden: Tensor, paths: Tensor) -> Tensor:
        """Score `hidden` (n, size) against the nodes of `paths` (n, depth): gives (n, depth)."""
        return self._dots(hidden, self.nodes, paths)

    def _dots(self, hidden: Tensor, table: Tensor | None, ids: Tensor) -> Tensor:
        if table is None:
            raise ValueError("negative sampling needs `outputs`, and hierarchical softmax needs `nodes`")
        rows = functional.embedding(ids, table, sparse=self.sparse)
        return torch.einsum("...d,...kd->...k", hidden, rows)
