"""NVIDIA device intrinsics: clusters, launch control, tile copies, TMA, wgmma and tcgen05."""

from .abi import *
from .types import Address, Peer, Shared
from .accumulator import Accumulator
from .cluster_group import ClusterGroup, this_cluster
from .scatter_gather import Matrix, ScatterGather
from .tensor_accumulator import TensorAccumulator
from .tensor_map import TensorMap
from .work import WorkLoop
