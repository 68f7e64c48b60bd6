"""Find how many hidden layers a multilayer perceptron needs, and how wide."""
