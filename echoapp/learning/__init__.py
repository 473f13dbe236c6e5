"""The U-Net, the training loop and the choice of device."""
