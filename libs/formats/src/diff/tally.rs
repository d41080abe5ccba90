//! Sums over a whole stream that stay the same when only its order or line endings change.

use std::hash::{DefaultHasher, Hasher};

use bundlefarm_model::LikelyCause;

/// Fewer differing bytes than this can be a rearrangement by chance, as 12 is of 21.
const MIN_REARRANGED: u64 = 16;

pub(super) struct Tally {
    byte_counts: [u64; 256],
    /// `None` once a NUL has shown that this is not text.
    lines: Option<Lines>,
}

#[derive(Default)]
struct Lines {
    current: DefaultHasher,
    is_started: bool,
    after_return: bool,
    in_order: DefaultHasher,
    in_any_order: u64,
}

impl Tally {
    pub fn new() -> Self {
        Self { byte_counts: [0; 256], lines: Some(Lines::default()) }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.byte_counts[usize::from(byte)] += 1);
        self.lines.take_if(|_| self.byte_counts[0] > 0);
        self.lines.iter_mut().for_each(|lines| lines.add(bytes));
    }

    /// What accounts for all the differences between two streams, if one thing does.
    pub fn cause(self, other: Self, differing_bytes: u64) -> Option<LikelyCause> {
        let lines = self.lines.map(Lines::finish).zip(other.lines.map(Lines::finish));
        if lines.is_some_and(|(a, b)| a.0 == b.0) {
            return Some(LikelyCause::LineEndings);
        }
        let same_lines = lines.is_some_and(|(a, b)| a.1 == b.1);
        let same_bytes = self.byte_counts == other.byte_counts;
        (same_bytes && (same_lines || differing_bytes >= MIN_REARRANGED))
            .then_some(LikelyCause::OrderOnly)
    }
}

impl Lines {
    fn add(&mut self, bytes: &[u8]) {
        let mut start = 0;
        for at in memchr::memchr2_iter(b'\r', b'\n', bytes) {
            self.extend(&bytes[start..at]);
            if !(bytes[at] == b'\n' && self.after_return) {
                self.end_line();
            }
            self.after_return = bytes[at] == b'\r';
            start = at + 1;
        }
        self.extend(&bytes[start..]);
    }

    fn extend(&mut self, text: &[u8]) {
        if !text.is_empty() {
            self.current.write(text);
            (self.is_started, self.after_return) = (true, false);
        }
    }

    fn end_line(&mut self) {
        let hash = std::mem::take(&mut self.current).finish();
        self.in_order.write_u64(hash);
        self.in_any_order = self.in_any_order.wrapping_add(hash);
        self.is_started = false;
    }

    /// The hashes in order and in any order.
    fn finish(mut self) -> (u64, u64) {
        if self.is_started {
            self.end_line();
        }
        (self.in_order.finish(), self.in_any_order)
    }
}
