# Clusters take tiles from a work loop, load them by TMA and scatter their rows.
using Tenon: Tenon, Host, RowMajor, TensorMap, Tile, WorkLoop

const ROWS, COLUMNS, TILE_ROWS, CLUSTER = 1000, 64, 32, 2
const PIECES = cld(ROWS, CLUSTER * TILE_ROWS)

function scatter_rows(source, indices, result, state)
    tile = Tile{Float32}(Tenon.dynamic_shared(128), (TILE_ROWS, COLUMNS); threads = 128)
    scratch = tile.start + Tenon.tile_bytes(tile)
    mbarrier = scratch + Tenon.WORK_BYTES
    leader = Tenon.tid_x() == 0
    Tenon.mbarrier_init_if(leader, mbarrier, 1)
    Tenon.fence_mbarrier_init()

    parity = 0
    for piece in WorkLoop(scratch, state, PIECES)
        row = (piece * CLUSTER + Tenon.block_rank_in_cluster()) * TILE_ROWS
        if leader
            Tenon.load_tile(tile, source, 0, row, mbarrier)
            Tenon.tile_arrive(mbarrier)
        end
        Tenon.tile_wait_mbarrier(mbarrier, parity)
        parity ⊻= 1
        Tenon.scatter_tile(tile, RowMajor(result, ROWS, COLUMNS), indices + 4row, ROWS - row, 0)
        Tenon.fence_proxy_async_shared()  # these reads come before TMA refills the tile
    end
end

kernel = scatter_rows => (Ptr{TensorMap}, Ptr{Int32}, Ptr{Float32}, Ptr{UInt64})
image = Tenon.compile(kernel; arch = "sm_90a", format = "ptx")
device = "--simulate" in ARGS ? Host.simulator() : Host.gpu()

values = reshape(collect(1f0:ROWS*COLUMNS), COLUMNS, ROWS)
rows = Int32.((0:ROWS-1) .* 7 .% ROWS)
source, indices, result = (Host.upload(device, a) for a in (values, rows, zero(values)))
map = Host.tensor_map(
    device, :f32, source; sizes = size(values), pitches = (4COLUMNS,), box = (COLUMNS, TILE_ROWS))

loaded, = Host.load(device, image, "scatter_rows")
config = Host.LaunchConfig(block = 128, cluster = CLUSTER, shared_bytes = 9 * 1024)
Host.set_work_grid!(config, loaded, PIECES)
Host.launch(loaded, config, Host.upload(device, [map]), indices, result, Host.clc_state(device))
Host.download!(device, similar(values), result)[:, rows.+1] == values || error("wrong result")
close(device)
println("Scattered $ROWS rows")
