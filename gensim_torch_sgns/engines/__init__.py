"""The arithmetic of training: arrays in, arrays updated."""
