//! Recognises times and ids that are stored as numbers.
//!
//! Any four bytes are some date and any sixteen are some id, so each needs more evidence than that.

use std::ops::Range;

use bundlefarm_model::LikelyCause;

use super::add_causes;
use super::window::View;

/// From 2014 to 2038, in seconds since 1970. Past that come numbers with a flag in their top bit.
const PLAUSIBLE: Range<u64> = 1_400_000_000..1 << 31;
const NEAR: u64 = 90 * 24 * 3600;
/// Units to a second, and the seconds from the clock's zero to 1970: Unix time in seconds, milli-
/// and microseconds, Windows' FILETIME, and the ticks of .NET and Unreal.
const CLOCKS: [(u64, u64); 5] =
    [(1, 0), (1000, 0), (1_000_000, 0), (10_000_000, 11_644_473_600), (10_000_000, 62_135_596_800)];
/// This many equal bytes separate two fields.
const GAP: usize = 4;

pub(super) fn are_near_times(a: u64, b: u64) -> bool {
    PLAUSIBLE.contains(&a) && PLAUSIBLE.contains(&b) && a.abs_diff(b) <= NEAR
}

/// The causes, if every run of differing bytes is such a field.
pub(super) fn explain(a: View, b: View) -> Option<Vec<LikelyCause>> {
    let (old, new) = (a.range(), b.range());
    if old.len() != new.len() {
        return None;
    }
    let differing: Vec<usize> = (0..old.len()).filter(|&at| old[at] != new[at]).collect();
    let mut causes = Vec::new();
    for run in differing.chunk_by(|x, y| y - x <= GAP) {
        let (first, end) = (run[0], run[run.len() - 1] + 1);
        let [a, b] = [a, b].map(|view| View {
            start: view.start + first,
            end: view.start + end,
            offset: view.offset + first as u64,
            ..view
        });
        let cause = (is_time(a, b).then_some(LikelyCause::Timestamp))
            .or_else(|| is_id(a, b).then_some(LikelyCause::RandomId))?;
        add_causes(&mut causes, &[cause]);
    }
    Some(causes)
}

/// Each pair of `N`-byte fields that would cover the difference, and their offset in `a`.
fn fields<const N: usize>(a: View, b: View) -> impl Iterator<Item = (u64, [[u8; N]; 2])> {
    (0..(N + 1).saturating_sub(a.range().len())).filter_map(move |back| {
        let field = |view: View| view.bytes[view.start.checked_sub(back)?..].first_chunk().copied();
        Some((a.offset.checked_sub(back as u64)?, [field(a)?, field(b)?]))
    })
}

fn is_time(a: View, b: View) -> bool {
    if is_in_word(a) && is_in_word(b)
        || !(stands_out(a) || is_among_numbers(a) || a.bytes.len() == 8)
    {
        return false;
    }
    let wide =
        fields::<8>(a, b).filter(|(_, pair)| !is_text(pair.as_flattened())).any(|(_, pair)| {
            let orders = [pair.map(u64::from_le_bytes), pair.map(u64::from_be_bytes)];
            orders.iter().any(|values| {
                CLOCKS.iter().any(|&(units, zero)| {
                    let [x, y] = values.map(|value| (value / units).wrapping_sub(zero));
                    // Seconds fill only half the field, which is weaker evidence.
                    are_near_times(x, y) && (units > 1 || is_among_numbers(a))
                })
            })
        });
    // Flags and small numbers in the other byte order are mostly zeros.
    let is_dense = |field: &[u8; 4]| field.iter().filter(|&&byte| byte == 0).count() <= 1;
    let aligned = fields::<4>(a, b).filter(|(at, pair)| {
        at % 4 == 0 && !is_text(pair.as_flattened()) && pair.iter().all(is_dense)
    });
    let mut narrow =
        aligned.flat_map(|(_, pair)| [pair.map(u32::from_le_bytes), pair.map(u32::from_be_bytes)]);
    wide || is_among_numbers(a) && narrow.any(|[x, y]| are_near_times(x.into(), y.into()))
}

fn is_id(a: View, b: View) -> bool {
    // Two random ids have equal bytes at an end now and then.
    a.range().len() >= 14
        && fields::<16>(a, b).any(|(_, pair)| {
            let looks_random = |id: &[u8; 16]| variety(id) >= 12 && !is_text(id) && !are_floats(id);
            // In RFC 9562's byte order, or in Microsoft's.
            let is_uuid = |at: usize| pair.iter().all(|id| id[at] >> 4 == 4 && id[8] >> 6 == 2);
            pair.iter().all(looks_random) && (stands_out(a) || is_uuid(6) || is_uuid(7))
        })
}

fn surroundings(view: View) -> Vec<u8> {
    let after = view.bytes[view.end..].iter().take(32);
    view.bytes[..view.start].iter().rev().take(32).chain(after).copied().collect()
}

/// Whether the bytes around are too regular to be compressed data, in which anything turns up.
fn stands_out(view: View) -> bool {
    let around = surroundings(view);
    around.len() >= 8 && variety(&around) * 10 <= around.len() * 6
}

/// The end of a name and the small number after it can pass for a time.
fn is_in_word(view: View) -> bool {
    let is_printable = |byte: &&u8| matches!(byte, b' '..=b'~');
    let before = view.bytes[..view.start].iter().rev().take_while(is_printable).count();
    let onward = view.bytes[view.start..].iter().take_while(is_printable).count();
    onward >= view.range().len() && before + onward >= 5
}

/// Headers and records are full of zeros. Text and compressed data are not.
fn is_among_numbers(view: View) -> bool {
    let around = surroundings(view);
    around.iter().filter(|&&byte| byte == 0).count() * 5 >= around.len().max(15)
}

fn variety(bytes: &[u8]) -> usize {
    (0..=255).filter(|byte| bytes.contains(byte)).count()
}

/// Allowing for the NULs that end and pad a string.
fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| matches!(byte, 0 | b'\t' | b'\n' | b'\r' | b' '..=b'~'))
}

/// As a rotation or a colour is.
fn are_floats(bytes: &[u8; 16]) -> bool {
    bytes.as_chunks().0.iter().all(|&word| (1e-8..1e8).contains(&f32::from_le_bytes(word).abs()))
}
