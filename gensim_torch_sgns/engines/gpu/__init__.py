"""Training on a GPU. Feeder threads cut batches into tiles; the torch or Triton engine applies them."""
