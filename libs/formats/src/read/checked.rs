//! Holds what is read to the length and checksum that its container states.

use std::io::{self, Read};

use libdeflater::Crc;
use md5::{Digest, Md5};
use sha1::Sha1;

pub(super) enum Checksum {
    None,
    Crc32(Crc, u32),
    Md5(Md5, [u8; 16]),
    Sha1(Sha1, [u8; 20]),
}

pub(super) struct Checked<R> {
    reader: R,
    left: u64,
    checksum: Checksum,
}

impl<R: Read> Checked<R> {
    pub fn new(reader: R, length: u64, checksum: Checksum) -> Self {
        Self { reader, left: length, checksum }
    }

    fn problem_at_end(&mut self) -> Option<&'static str> {
        match std::mem::replace(&mut self.checksum, Checksum::None) {
            _ if self.left > 0 => Some("it is shorter than stated"),
            Checksum::None => None,
            Checksum::Crc32(crc, stated) => (crc.sum() != stated).then_some("its CRC is wrong"),
            Checksum::Md5(md5, stated) => (md5.finalize() != stated).then_some("its MD5 is wrong"),
            Checksum::Sha1(sha, stated) => {
                (sha.finalize() != stated).then_some("its SHA-1 is wrong")
            }
        }
    }
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        if count == 0 && !buffer.is_empty() {
            return self.problem_at_end().map_or(Ok(0), |problem| Err(io::Error::other(problem)));
        }
        let too_long = || io::Error::other("it is longer than stated");
        self.left = self.left.checked_sub(count as u64).ok_or_else(too_long)?;
        match &mut self.checksum {
            Checksum::None => {}
            Checksum::Crc32(crc, _) => crc.update(&buffer[..count]),
            Checksum::Md5(md5, _) => md5.update(&buffer[..count]),
            Checksum::Sha1(sha, _) => sha.update(&buffer[..count]),
        }
        Ok(count)
    }
}
