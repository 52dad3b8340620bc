"""What all networks share: the training loop, and weights as plain arrays."""
