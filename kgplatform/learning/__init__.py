"""What all models share: splits, the training loop, the evaluator, calibration and saved runs."""
