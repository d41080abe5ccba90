//! Bytes that compress as art and code do. Only their headers are those of real files.
//! Each function gives at least `size` bytes.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, RngCore};

fn side_for(size: usize) -> u16 {
    (size / 4).isqrt().next_power_of_two().min(8192) as u16
}

pub fn png(size: usize, rng: &mut SmallRng) -> Vec<u8> {
    let side = u32::from(side_for(size)).to_be_bytes();
    let mut bytes = [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], &side, &side].concat();
    let header = bytes.len();
    bytes.resize(size.max(header), 0);
    rng.fill_bytes(&mut bytes[header..]);
    bytes
}

/// Flat areas, and areas whose colour drifts.
pub fn tga(size: usize, rng: &mut SmallRng) -> Vec<u8> {
    let side = side_for(size).to_le_bytes();
    let mut bytes = [&[0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0][..], &side, &side, &[32, 8]].concat();
    let mut pixel = [128, 128, 128, 255u8];
    while bytes.len() < size {
        let is_flat = rng.random_bool(0.3);
        for _ in 0..rng.random_range(4..64) {
            if !is_flat {
                for (channel, step) in pixel[..3].iter_mut().zip(rng.next_u32().to_le_bytes()) {
                    *channel = channel.wrapping_add(step % 3).wrapping_sub(1);
                }
            }
            bytes.extend(pixel);
        }
    }
    bytes
}

/// Coordinates on a grid, each near the one before, with rising indices.
pub fn mesh(size: usize, rng: &mut SmallRng) -> Vec<u8> {
    let mut bytes = b"Kaydara FBX Binary  \0".to_vec();
    let (mut position, mut index) = ([0i16; 3], 0u32);
    while bytes.len() < size {
        for axis in &mut position {
            *axis = axis.wrapping_add(rng.random_range(-8..=8));
            bytes.extend((f32::from(*axis) / 1000.0).to_le_bytes());
        }
        index += rng.random_range(0..3);
        bytes.extend(index.to_le_bytes());
    }
    bytes
}

pub fn code(size: usize, rng: &mut SmallRng) -> Vec<u8> {
    const NAMES: [&str; 8] = ["speed", "health", "color", "normal", "time", "range", "uv", "light"];
    let mut text = String::from("// Generated\n");
    while text.len() < size {
        let [a, b] = [(); 2].map(|()| NAMES.choose(rng).unwrap_or(&NAMES[0]));
        text +=
            &format!("    float {a}{} = {b} * {:.2};\n", rng.random::<u8>(), rng.random::<f32>());
    }
    text.into_bytes()
}
