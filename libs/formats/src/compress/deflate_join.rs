//! Lets deflate streams that were made apart be laid end to end as one.
//!
//! libdeflate always finishes its stream, and tells neither where the last block starts nor at
//! which bit it ends. Both are found here by stepping over the codes (RFC 1951), with no output.

/// Makes the stream in `buffer[..length]` one that another may follow, and returns its new length,
/// at most 5 more. `None` if it is no deflate stream or there is no room.
pub(super) fn leave_open(buffer: &mut [u8], length: usize) -> Option<usize> {
    let mut bits = Bits { bytes: buffer.get(..length)?, at: 0 };
    let last_block = loop {
        let start = bits.at;
        let is_last = bits.take(1)? == 1;
        skip_block(&mut bits)?;
        if is_last {
            break start;
        }
    };
    // An empty stored block brings the stream to a byte boundary. Its header is three zero bits.
    let aligned = (bits.at + 3).div_ceil(8);
    buffer[last_block / 8] &= !(1 << (last_block % 8));
    buffer.get_mut(length..aligned)?.fill(0);
    buffer.get_mut(aligned..aligned + 4)?.copy_from_slice(&[0, 0, 0xff, 0xff]);
    Some(aligned + 4)
}

struct Bits<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Bits<'_> {
    /// At least the next 57 bits, with zeros past the end.
    #[inline]
    fn peek(&self) -> Option<u64> {
        let rest = self.bytes.get(self.at / 8..)?;
        let word = match rest.first_chunk() {
            Some(&word) => u64::from_le_bytes(word),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        Some(word >> (self.at % 8))
    }

    fn take(&mut self, count: usize) -> Option<usize> {
        let value = self.peek()? as usize & ((1 << count) - 1);
        self.at += count;
        Some(value)
    }
}

/// Maps the next bits to one byte about the symbol whose code they start with.
struct Table(Vec<u8>);

/// Table values: the number of bits to step over, and flags above it.
const STEP: u8 = 0x1f;
const MATCH: u8 = 0x20;
const END: u8 = 0x40;
const UNUSED: u8 = 0xff;

impl Table {
    fn new(lengths: &[u8], describe: impl Fn(usize, u8) -> u8) -> Self {
        let longest = lengths.iter().copied().max().unwrap_or(0);
        let mut table = vec![UNUSED; 1 << longest];
        let mut code = 0_u32;
        for length in 1..=longest {
            for symbol in memchr::memchr_iter(length, lengths) {
                let first = (code.reverse_bits() >> (32 - length)) as usize;
                let value = describe(symbol, length);
                table[first..].iter_mut().step_by(1 << length).for_each(|slot| *slot = value);
                code += 1;
            }
            code <<= 1;
        }
        Self(table)
    }

    #[inline]
    fn get(&self, word: u64) -> u8 {
        self.0[word as usize & (self.0.len() - 1)]
    }
}

fn skip_block(bits: &mut Bits) -> Option<()> {
    match bits.take(2)? {
        0 => {
            bits.at = bits.at.next_multiple_of(8);
            let length = bits.take(16)?;
            bits.at += 16 + 8 * length;
            Some(())
        }
        1 => skip_symbols(bits, &[&[8; 144][..], &[9; 112], &[7; 24], &[8; 8]].concat(), &[5; 32]),
        2 => {
            let (literals, distances) = (bits.take(5)? + 257, bits.take(5)? + 1);
            let lengths = code_lengths(bits, literals + distances)?;
            skip_symbols(bits, &lengths[..literals], &lengths[literals..])
        }
        _ => None,
    }
}

fn code_lengths(bits: &mut Bits, count: usize) -> Option<Vec<u8>> {
    const ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
    let mut own_lengths = [0; 19];
    for &symbol in &ORDER[..bits.take(4)? + 4] {
        own_lengths[symbol] = bits.take(3)? as u8;
    }
    let table = Table::new(&own_lengths, |symbol, length| (symbol as u8) << 3 | length);
    let mut lengths = Vec::with_capacity(count);
    while lengths.len() < count {
        let found = table.get(bits.peek()?);
        bits.at += usize::from(found & 7);
        let (length, times) = match found >> 3 {
            length @ 0..16 => (length, 1),
            16 => (*lengths.last()?, bits.take(2)? + 3),
            17 => (0, bits.take(3)? + 3),
            18 => (0, bits.take(7)? + 11),
            _ => return None,
        };
        lengths.extend(std::iter::repeat_n(length, times));
    }
    Some(lengths)
}

fn skip_symbols(bits: &mut Bits, literal_lengths: &[u8], distance_lengths: &[u8]) -> Option<()> {
    let literals = Table::new(literal_lengths, |symbol, length| match symbol {
        0..256 => length,
        256 => END | length,
        265..285 => MATCH | (length + (symbol - 261) as u8 / 4),
        _ => MATCH | length,
    });
    let extra_bits = |symbol: usize| (symbol as u8 / 2).saturating_sub(1);
    let distances = Table::new(distance_lengths, |symbol, length| length + extra_bits(symbol));
    loop {
        // One word holds three literals, or a length and its distance.
        let mut word = bits.peek()?;
        let mut found = literals.get(word);
        if found < MATCH {
            for _ in 0..3 {
                bits.at += usize::from(found);
                word >>= found;
                found = literals.get(word);
                if found >= MATCH {
                    break;
                }
            }
        } else if found < END {
            let step = found & STEP;
            bits.at += usize::from(step) + usize::from(distances.get(word >> step));
        } else {
            bits.at += usize::from(found & STEP);
            return (found != UNUSED).then_some(());
        }
    }
}

#[cfg(test)]
mod tests {
    use libdeflater::{CompressionLvl, Compressor, Decompressor};

    use super::*;

    /// Short pieces get fixed codes, noise gets stored blocks, and long pieces get several blocks.
    #[test]
    fn joined_streams_of_every_block_type_and_bit_length_inflate_as_one() {
        let mut random = blake3::Hasher::new().finalize_xof();
        let mut compressor = Compressor::new(CompressionLvl::default());
        let (mut joined, mut expected) = (Vec::new(), Vec::new());
        for (round, length) in (0..400).chain([70_000, 70_001, 700_000, 700_001]).enumerate() {
            let mut piece = vec![0; length];
            random.fill(&mut piece);
            let mask = [0xff, 0x0f, 0x01, 0x00, 0x7f][round % 5];
            piece.iter_mut().skip(length / 3).for_each(|byte| *byte &= mask);
            piece.extend_from_within(..length.min(round * 37));
            let mut buffer = vec![0xaa; piece.len() + 1000];
            let closed = compressor.deflate_compress(&piece, &mut buffer).unwrap();
            let open = leave_open(&mut buffer, closed).unwrap();
            joined.extend(&buffer[..open]);
            expected.extend(piece);
        }
        joined.extend([1, 0, 0, 0xff, 0xff]);
        let mut found = vec![0; expected.len()];
        Decompressor::new().deflate_decompress(&joined, &mut found).unwrap();
        assert!(found == expected);
    }
}
