using Tenon: Elements, TensorMap

function wgmma_gemm_tile(a::Ptr{TensorMap}, b::Ptr{TensorMap}, c::Ptr{Float32}, n::UInt32, k::UInt32)
    a_tile = Tenon.dynamic_shared(1024)
    b_tile, mbarrier = a_tile + 8192, a_tile + 2 * 8192
    thread, row, column = Tenon.tid_x(), 64Tenon.ctaid_y(), 64Tenon.ctaid_x()
    Tenon.mbarrier_init_if(thread == 0, mbarrier, 1)
    Tenon.fence_mbarrier_init()
    Tenon.sync_threads()

    sums = ntuple(_ -> 0f0, Val(32))
    for step in 0:k÷64-1
        if thread == 0
            Tenon.mbarrier_arrive_expect_tx(mbarrier, 2 * 8192)
            Tenon.cp_async_bulk_tensor_2d_load(a_tile, a, 64step, row, mbarrier)
            Tenon.cp_async_bulk_tensor_2d_load(b_tile, b, 64step, column, mbarrier)
        end
        Tenon.mbarrier_wait_parity(mbarrier, step % 2)
        sums = Tenon.wgmma_fence_f32(sums)
        for i in 0:3
            sums = Tenon.wgmma_mma_async_m64n64k16_f32_bf16_bf16_ss(sums,
                Tenon.wgmma_descriptor_k_major(a_tile + 32i, 128),
                Tenon.wgmma_descriptor_k_major(b_tile + 32i, 128), true, 0)
        end
        Tenon.wgmma_commit_group()
        sums = Tenon.wgmma_wait_group_f32(sums, 0)
        Tenon.sync_threads()
    end
    for i in 0:31
        y = row + Tenon.fragment_accumulator_row(thread, i)
        x = column + Tenon.fragment_accumulator_column(thread, i)
        Elements(c)[y*n+x+1] = sums[i+1]
    end
    return
end
