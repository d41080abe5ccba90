//! The header of a binary resource, plain (`RSRC`) or compressed (`RSCC`).

use std::collections::BTreeSet;
use std::io::{BufRead, Read, Seek, SeekFrom};

use bundlefarm_model::{AssetPath, GodotUid, MAX_PATH_BYTES};

use super::links;
use super::parse::Parsed;
use crate::error::ParseError;

const NEWEST_FORMAT: u32 = 6;
const HAS_UIDS: u32 = 2;
const HAS_SCRIPT_CLASS: u32 = 8;
const ZSTD: u32 = 2;
/// Bounds the work that a small compressed file can ask for.
const MAX_HEADER: u64 = 64 << 20;

pub(super) fn is_resource(head: &[u8]) -> bool {
    head.starts_with(b"RSRC") || head.starts_with(b"RSCC")
}

pub(super) fn parse(
    path: &AssetPath,
    mut file: impl BufRead + Seek,
    parsed: &mut Parsed,
) -> Result<(), ParseError> {
    let mut fields = Fields::new(&mut file, "");
    let magic = fields.bytes::<4>()?;
    match &magic {
        b"RSRC" => header(path, fields, parsed)?,
        b"RSCC" => {
            let (mode, block_size, size) = (fields.u32()?, fields.u32()?, fields.u32()?);
            let blocks = size.checked_div(block_size).filter(|_| mode == ZSTD);
            let blocks = blocks.ok_or_else(|| fields.bad("has an unknown compression", 4))?;
            fields.skip(4 * (u64::from(blocks) + 1))?;
            // The blocks are whole frames, one after the other.
            let mut decoder = zstd::Decoder::with_buffer(&mut file)?;
            decoder.window_log_max(24)?;
            header(path, Fields::new(decoder.take(size.into()), " once decompressed"), parsed)?;
        }
        _ => return Err(fields.bad("is no Godot resource: it lacks the signature", 0)),
    }
    // The engine repeats the signature at the end.
    let size = file.seek(SeekFrom::End(-4))? + 4;
    if Fields::new(file, "").bytes()? != magic {
        return Err(ParseError::Bad(format!("ends early at byte {size}")));
    }
    Ok(())
}

fn header(
    path: &AssetPath,
    mut fields: Fields<impl Read>,
    parsed: &mut Parsed,
) -> Result<(), ParseError> {
    fields.big_endian = fields.u32()? != 0;
    // The width of real numbers, and the engine's major and minor version.
    fields.skip(12)?;
    let format = fields.u32()?;
    if format > NEWEST_FORMAT {
        let problem = format!("has format {format}, which is newer than this Bundlefarm knows,");
        return Err(fields.bad(&problem, fields.offset - 4));
    }
    parsed.class = fields.string()?;
    fields.skip(8)?;
    // Godot 3 leaves these two fields zero.
    let (flags, own_uid) = (fields.u32()?, fields.uid()?);
    parsed.key = own_uid.filter(|_| flags & HAS_UIDS != 0).map(GodotUid::key);
    if flags & HAS_SCRIPT_CLASS != 0 {
        fields.string()?;
    }
    fields.skip(11 * 4)?;
    for _property_name in 0..fields.u32()? {
        let length = fields.u32()?;
        fields.skip(length.into())?;
    }
    let mut references = BTreeSet::new();
    for _ in 0..fields.u32()? {
        let (_class, target) = (fields.string()?, fields.string()?);
        let uid = if flags & HAS_UIDS != 0 { fields.uid()? } else { None };
        let uid = uid.map(|uid| uid.to_string()).unwrap_or_default();
        references.extend(links::hard(path, [&*uid, &*target]));
    }
    parsed.references.extend(references);
    Ok(())
}

struct Fields<R> {
    reader: R,
    offset: u64,
    big_endian: bool,
    /// Words that say what offsets count.
    stream: &'static str,
}

impl<R: Read> Fields<R> {
    fn new(reader: R, stream: &'static str) -> Self {
        Self { reader, offset: 0, big_endian: false, stream }
    }

    fn bad(&self, problem: &str, offset: u64) -> ParseError {
        ParseError::Bad(format!("{problem} at byte {offset}{}", self.stream))
    }

    fn check_room(&self, length: u64) -> Result<(), ParseError> {
        if self.offset + length <= MAX_HEADER {
            return Ok(());
        }
        Err(self.bad(&format!("claims a header of over {} MiB", MAX_HEADER >> 20), self.offset))
    }

    fn fill(&mut self, buffer: &mut [u8]) -> Result<(), ParseError> {
        self.check_room(buffer.len() as u64)?;
        match self.reader.read_exact(buffer) {
            Ok(()) => self.offset += buffer.len() as u64,
            Err(cause) if cause.raw_os_error().is_some() => return Err(cause.into()),
            Err(_) => return Err(self.bad("is cut short or damaged", self.offset)),
        }
        Ok(())
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N], ParseError> {
        let mut bytes = [0; N];
        self.fill(&mut bytes)?;
        if self.big_endian {
            bytes.reverse();
        }
        Ok(bytes)
    }

    fn skip(&mut self, length: u64) -> Result<(), ParseError> {
        self.check_room(length)?;
        let (end, mut buffer) = (self.offset + length, [0; 256]);
        while self.offset < end {
            self.fill(&mut buffer[..(end - self.offset).min(256) as usize])?;
        }
        Ok(())
    }

    fn u32(&mut self) -> Result<u32, ParseError> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn uid(&mut self) -> Result<Option<GodotUid>, ParseError> {
        Ok(u64::try_from(i64::from_le_bytes(self.bytes()?)).ok().map(GodotUid))
    }

    fn string(&mut self) -> Result<String, ParseError> {
        let length = self.u32()? as usize;
        if length > MAX_PATH_BYTES {
            return Err(self.bad(&format!("claims a name of {length} bytes"), self.offset - 4));
        }
        let mut bytes = vec![0; length];
        self.fill(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
    }
}
