"""What trains one network: gradient descent and L-BFGS, on top of the kernels."""
