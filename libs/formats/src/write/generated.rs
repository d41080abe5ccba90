//! Files that an action holds itself are written like any other entry.

use std::io::{self, Read};

use bundlefarm_model::{BundleSpec, Digest, Entry, GeneratedFile};

use super::output::Output;
use super::{Sources, WriteError, Written};

pub(super) fn write(
    spec: &BundleSpec,
    sources: &mut dyn Sources,
    out: Output,
) -> Result<Written, WriteError> {
    let mut whole = spec.clone();
    for GeneratedFile { path, bytes } in std::mem::take(&mut whole.generated) {
        let at = whole.entries.partition_point(|entry| entry.path < path);
        let (digest, size) = (Digest::of(&bytes), bytes.len() as u64);
        whole.entries.insert(at, Entry { path, digest, size, guid: None });
    }
    let mut both = Both { generated: &spec.generated, sources };
    let mut written = super::write(&whole, &mut both, out)?;
    let mut is_source = whole.entries.iter().map(|entry| find(&spec.generated, entry).is_none());
    written.stored_sizes.retain(|_| is_source.next() == Some(true));
    Ok(written)
}

fn find<'a>(generated: &'a [GeneratedFile], entry: &Entry) -> Option<&'a [u8]> {
    generated.iter().find(|file| file.path == entry.path).map(|file| &file.bytes[..])
}

struct Both<'a> {
    generated: &'a [GeneratedFile],
    sources: &'a mut dyn Sources,
}

impl Sources for Both<'_> {
    fn open(&mut self, entry: &Entry) -> io::Result<Box<dyn Read + '_>> {
        match find(self.generated, entry) {
            Some(bytes) => Ok(Box::new(bytes)),
            None => self.sources.open(entry),
        }
    }
}
