//! A binary resource, plain (`RSRC`) or compressed (`RSCC`).

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use bundlefarm_model::{AssetPath, GodotUid, MAX_PATH_BYTES};

use super::links;
use super::parse::Parsed;
use super::variants::Body;
use crate::error::ParseError;

const NEWEST_FORMAT: u32 = 6;
const HAS_UIDS: u32 = 2;
const HAS_DOUBLES: u32 = 4;
const HAS_SCRIPT_CLASS: u32 = 8;
const ZSTD: u32 = 2;
/// Bounds the work that a small compressed file can ask for.
const MAX_HEADER: u64 = 64 << 20;
/// No property that matters has a longer name.
const MAX_KEY: usize = 16;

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
            let body = BufReader::new(decoder.take(size.into()));
            header(path, Fields::new(body, " once decompressed"), parsed)?;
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
        return Err(fields.bad_field(&problem));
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
    let mut names = Vec::new();
    for _ in 0..fields.u32()? {
        let length = fields.u32()?;
        names.push(fields.text_or_skip(length, MAX_KEY)?);
    }
    let mut references = BTreeSet::new();
    for _ in 0..fields.u32()? {
        let (_class, target) = (fields.string()?, fields.string()?);
        let uid = if flags & HAS_UIDS != 0 { fields.uid()? } else { None };
        let uid = uid.map(|uid| uid.to_string()).unwrap_or_default();
        references.extend(links::hard(path, [&*uid, &*target]));
    }
    parsed.references.extend(references);
    let real = if flags & HAS_DOUBLES != 0 { 8 } else { 4 };
    // A studio's engine may have types of its own, and then loads what cannot be read here.
    match (Body { path, fields, names, format, real }).read(parsed) {
        Err(ParseError::Bad(problem)) => {
            parsed.warning =
                Some(format!("{problem}, so what its built-in scripts need is unknown"));
            Ok(())
        }
        result => result,
    }
}

pub(super) struct Fields<R> {
    reader: R,
    offset: u64,
    limit: u64,
    big_endian: bool,
    /// Words that say what offsets count.
    stream: &'static str,
}

impl<R: Read> Fields<R> {
    fn new(reader: R, stream: &'static str) -> Self {
        Self { reader, offset: 0, limit: MAX_HEADER, big_endian: false, stream }
    }

    fn bad(&self, problem: &str, offset: u64) -> ParseError {
        ParseError::Bad(format!("{problem} at byte {offset}{}", self.stream))
    }

    /// Of the number that was just read.
    pub fn bad_field(&self, problem: &str) -> ParseError {
        self.bad(problem, self.offset - 4)
    }

    pub fn leave_header(&mut self) {
        self.limit = u64::MAX;
    }

    fn check_room(&self, length: u64) -> Result<(), ParseError> {
        if self.offset.saturating_add(length) <= self.limit {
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

    pub fn bytes<const N: usize>(&mut self) -> Result<[u8; N], ParseError> {
        let mut bytes = [0; N];
        self.fill(&mut bytes)?;
        if self.big_endian {
            bytes.reverse();
        }
        Ok(bytes)
    }

    pub fn skip(&mut self, length: u64) -> Result<(), ParseError> {
        self.check_room(length)?;
        match io::copy(&mut self.reader.by_ref().take(length), &mut io::sink()) {
            Ok(count) if count == length => self.offset += length,
            Err(cause) if cause.raw_os_error().is_some() => return Err(cause.into()),
            _ => return Err(self.bad("is cut short or damaged", self.offset)),
        }
        Ok(())
    }

    pub fn skip_to(&mut self, offset: u64) -> Result<(), ParseError> {
        let gap = offset.checked_sub(self.offset);
        self.skip(gap.ok_or_else(|| self.bad("has resources that overlap", offset))?)
    }

    pub fn u32(&mut self) -> Result<u32, ParseError> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn uid(&mut self) -> Result<Option<GodotUid>, ParseError> {
        Ok(u64::try_from(i64::from_le_bytes(self.bytes()?)).ok().map(GodotUid))
    }

    pub fn string(&mut self) -> Result<String, ParseError> {
        let length = self.u32()?;
        if length as usize > MAX_PATH_BYTES {
            return Err(self.bad_field(&format!("claims a name of {length} bytes")));
        }
        self.text_or_skip(length, MAX_PATH_BYTES)
    }

    /// Empty if it is longer than `most`.
    pub fn text_or_skip(&mut self, length: u32, most: usize) -> Result<String, ParseError> {
        if length as usize > most {
            return self.skip(length.into()).map(|()| String::new());
        }
        let mut bytes = vec![0; length as usize];
        self.fill(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
    }
}
