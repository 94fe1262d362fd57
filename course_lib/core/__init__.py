"""What every estimator shares: checked input, least squares, inference and the result type."""
