"""What predicts: a network, its architecture and activations, and an ensemble of them."""
