"""NVIDIA device intrinsics: clusters, launch control, tile copies, TMA and wgmma."""

from .abi import *
from .types import Address, Peer, Shared
from .accumulator import Accumulator
from .cluster_group import ClusterGroup, this_cluster
from .scatter_gather import Matrix, ScatterGather
from .tensor_map import TensorMap
from .work import WorkLoop
