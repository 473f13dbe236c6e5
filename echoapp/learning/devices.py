"""Where networks run."""

import os
from functools import cache

import torch


@cache
def best_device() -> torch.device:
    """CUDA or Apple's GPU where there is one, otherwise the CPU. `ECHOAPP_DEVICE` names another choice."""
    found = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    return torch.device(os.environ.get("ECHOAPP_DEVICE", found))
