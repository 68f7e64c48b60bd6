"""What trains one network: gradient descent, L-BFGS and Levenberg–Marquardt, on the kernels."""
