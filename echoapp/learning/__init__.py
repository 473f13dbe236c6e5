"""What every learned method needs: a network, the training loop, a device and weight files."""
