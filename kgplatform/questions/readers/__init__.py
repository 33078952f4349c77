"""Trained readers, which share one batch, one question encoder, one trainer and one evaluator."""
