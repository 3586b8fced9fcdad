"""What our models share as gensim models. Training sees them only through `job` and `run`."""
