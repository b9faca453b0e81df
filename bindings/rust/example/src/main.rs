use tenon::host::{Device, Element, LaunchConfig, TensorMapDesc};

const ROWS: u32 = 1000;
const KERNELS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

fn main() -> std::io::Result<()> {
    #[cfg(not(feature = "simulator"))]
    let device = Device::open(0)?;
    #[cfg(feature = "simulator")]
    let device = Device::simulator(0)?;
    let values: Vec<[f32; 64]> =
        (0..ROWS).map(|row| std::array::from_fn(|i| (64 * row + i as u32) as f32)).collect();
    let rows: Vec<i32> = (0..ROWS).map(|row| (row * 7 % ROWS) as i32).collect();
    let source = device.upload(&values)?;
    let indices = device.upload(&rows)?;
    let result = device.upload(&vec![[0f32; 64]; values.len()])?;
    let map = device.upload(&[device.tensor_map(&TensorMapDesc {
        element: Element::F32,
        rank: 2,
        base: source.pointer().cast(),
        sizes: [64, ROWS.into(), 0, 0, 0],
        pitches: [256, 0, 0, 0],
        box_sizes: [64, 32, 0, 0, 0],
        ..Default::default()
    })?])?;

    let module = unsafe { device.load(KERNELS)? };
    let kernel = module.kernel("scatter_rows")?;
    let mut config = LaunchConfig {
        block: [128, 1, 1],
        cluster: [2, 1, 1],
        shared_bytes: 9 * 1024,
        ..Default::default()
    };
    kernel.set_work_grid(ROWS.div_ceil(64), &mut config)?;
    unsafe {
        let state = device.clc_state(&config)?;
        kernel.launch(
            &config,
            &[&map.pointer(), &indices.pointer(), &result.pointer(), &ROWS, &state],
        )?;
    }
    let scattered = result.download()?;
    assert!(rows.iter().map(|&row| scattered[row as usize]).eq(values));
    println!("Scattered {ROWS} rows");
    Ok(())
}
