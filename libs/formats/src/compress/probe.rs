//! Tells data that is compressed already from data worth compressing, at a fraction of the cost
//! of trying. Its answers show in bundle bytes, so it uses whole numbers only.

/// Byte frequencies are judged over stretches of this length, as a compressor adapts to them.
const STRETCH: usize = 8192;

/// False when compressing `data` would save less than about 1 part in 128.
pub(crate) fn may_shrink(data: &[u8]) -> bool {
    if data.len() < STRETCH {
        return true;
    }
    let worthwhile = data.len() as i64 / 128;
    let mut saved = 0;
    for stretch in data.chunks(STRETCH) {
        saved += saved_by_uneven_bytes(stretch);
        if saved > worthwhile {
            return true;
        }
    }
    saved + saved_by_repeats(data) > worthwhile
}

/// Two random bytes are equal one time in 256. Where they are equal `1 + x` times as often, an
/// entropy coder saves about `x / (16 ln 2)`, or `x / 11`, of the size.
fn saved_by_uneven_bytes(stretch: &[u8]) -> i64 {
    let mut counts = [0_u32; 256];
    for &byte in stretch {
        counts[usize::from(byte)] += 1;
    }
    let equal_pairs: i64 = counts.iter().map(|&n| i64::from(n) * (i64::from(n) - 1)).sum();
    let length = stretch.len() as i64;
    ((256 * equal_pairs / (length - 1).max(1) - length) / 11).max(0)
}

/// Looks only at what follows one byte value, which picks the same places in every copy of a
/// passage. Each place stands for 256 bytes.
fn saved_by_repeats(data: &[u8]) -> i64 {
    let mut seen = [0_u32; 4096];
    let mut repeats = 0;
    for at in memchr::memchr_iter(0x55, data) {
        if let Some(&next) = data[at + 1..].first_chunk() {
            let word = u32::from_le_bytes(next);
            let slot = &mut seen[(word.wrapping_mul(0x9E37_79B1) >> 20) as usize];
            repeats += i64::from(std::mem::replace(slot, word) == word);
        }
    }
    repeats * 256
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        blake3::Hasher::new().finalize_xof().fill(&mut bytes);
        bytes
    }

    #[test]
    fn noise_is_not_worth_compressing() {
        for length in [STRETCH, STRETCH + 1, 100_000, 1 << 20] {
            assert!(!may_shrink(&noise(length)), "{length}");
        }
    }

    #[test]
    fn every_kind_of_redundancy_is_noticed() {
        let ramp: Vec<u8> = (0..=255).cycle().take(100_000).collect();
        let seven_bits = noise(100_000).iter().map(|byte| byte >> 1).collect();
        let padded = [noise(98_000), vec![0; 2000]].concat();
        for data in [ramp, seven_bits, padded, noise(20_000).repeat(2)] {
            assert!(may_shrink(&data));
        }
    }
}
