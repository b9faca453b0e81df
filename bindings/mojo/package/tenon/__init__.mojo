"""NVIDIA device intrinsics: clusters, launch control, tile copies, TMA and wgmma."""

from .abi import *
from .types import Address, Peer, Shared
