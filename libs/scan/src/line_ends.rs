//! Tells a file's line ends from its bytes as they are hashed.

use bundlefarm_model::LineEnds;
use memchr::{memchr, memchr_iter, memchr2};

#[derive(Default)]
pub(crate) struct LineEndWatch {
    is_binary: bool,
    has_lf: bool,
    has_crlf: bool,
    ended_in_cr: bool,
}

impl LineEndWatch {
    pub fn update(&mut self, bytes: &[u8]) {
        if self.is_binary || bytes.is_empty() {
            return;
        }
        if !self.ended_in_cr && memchr2(b'\r', 0, bytes).is_none() {
            self.has_lf |= memchr(b'\n', bytes).is_some();
        } else if memchr(0, bytes).is_some() {
            self.is_binary = true;
        } else {
            for at in memchr_iter(b'\n', bytes) {
                match at.checked_sub(1).map_or(self.ended_in_cr, |before| bytes[before] == b'\r') {
                    true => self.has_crlf = true,
                    false => self.has_lf = true,
                }
            }
        }
        self.ended_in_cr = bytes.ends_with(b"\r");
    }

    /// `None` for a binary file, and for text without a line end.
    pub fn found(&self) -> Option<LineEnds> {
        match (self.has_lf, self.has_crlf) {
            _ if self.is_binary => None,
            (false, false) => None,
            (true, false) => Some(LineEnds::Lf),
            (false, true) => Some(LineEnds::Crlf),
            (true, true) => Some(LineEnds::Mixed),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_is_the_same_wherever_a_read_ends() {
        for (text, expected) in [
            ("a\nb\n", Some(LineEnds::Lf)),
            ("a\r\n\r\nb", Some(LineEnds::Crlf)),
            ("a\r\nb\n", Some(LineEnds::Mixed)),
            ("a\rb\n", Some(LineEnds::Lf)),
            ("a\r\nb\n\0", None),
            ("one line", None),
        ] {
            for cut in 0..=text.len() {
                let mut watch = LineEndWatch::default();
                watch.update(&text.as_bytes()[..cut]);
                watch.update(&text.as_bytes()[cut..]);
                assert_eq!(watch.found(), expected, "{text:?} cut at {cut}");
            }
        }
    }
}
