"""NVIDIA device intrinsics: clusters, launch control, tile copies, TMA, wgmma and tcgen05."""

from .abi import *
from .types import Address, Peer, Shared, shared_as
from .accumulator import Accumulator
from .buffer import Buffer, BufferMap
from .cluster_group import ClusterGroup, this_cluster
from .device import Device
from .operand import Operand
from .pipeline import Pipeline, Stage
from .scatter_gather import Matrix, ScatterGather
from .tensor_accumulator import TensorAccumulator
from .tensor_map import TensorMap
from .work import WorkLoop
