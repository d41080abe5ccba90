//! The stat cache: what was learned from each file, valid while its stamp stands.
//!
//! The file is a header line, records sorted by path, and the BLAKE3 of both. A record is a path
//! and a body, each after its length; a body is a stamp and a value in postcard. Values are
//! decoded only on a hit, by whichever thread wants them.

use std::fs::{self, Metadata};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bundlefarm_model::{AssetPath, Engine};
use bundlefarm_system::FileStatus;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::walk::FileEntry;

/// A file changed this recently is not cached: on a file system with a coarse clock (FAT counts
/// in two seconds), another edit could leave its stamp as it is.
pub const SETTLING_TIME: Duration = Duration::from_millis(2100);

/// In nanoseconds since 1970.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Time(#[serde(with = "postcard::fixint::le")] i64);

impl Time {
    pub fn now() -> Self {
        Self(nanoseconds(SystemTime::now()))
    }

    pub fn minus(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(span.as_nanos() as i64))
    }

    /// Zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    /// The sign of a file system with a coarse clock.
    pub fn is_whole_second(self) -> bool {
        self.0 % 1_000_000_000 == 0
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub size: u64,
    /// In nanoseconds since 1970.
    #[serde(with = "postcard::fixint::le")]
    pub modified: i64,
    /// Unlike `modified`, a program cannot set this back.
    pub changed: Time,
    inode: u64,
}

impl From<FileStatus> for Stamp {
    fn from(FileStatus { size, modified, changed, inode }: FileStatus) -> Self {
        Self { size, modified, changed: Time(changed), inode }
    }
}

impl Stamp {
    /// Of a file that is known only from an inventory.
    pub const ABSENT: Self = Self { size: u64::MAX, modified: 0, changed: Time(0), inode: 0 };

    /// `metadata` is that of `path`.
    pub fn of<P: AsRef<Path>>(metadata: &Metadata, path: impl FnOnce() -> P) -> io::Result<Self> {
        FileStatus::of(metadata, path).map(Self::from)
    }

    /// Of a folder: what changes when it is moved or replaced, but not when a file is made in it.
    pub fn placement(self) -> (u64, Option<Time>) {
        (self.inode, Some(self.changed).filter(|changed| changed.0 != self.modified))
    }
}

fn nanoseconds(time: SystemTime) -> i64 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since.as_nanos().try_into().unwrap_or(i64::MAX)
}

struct Record {
    path: Range<usize>,
    body: Range<usize>,
    used: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct RecordId(usize);

pub(crate) struct StatCache {
    file: PathBuf,
    header: String,
    /// Files changed at or after this time are not remembered.
    settled_before: Time,
    is_loaded: bool,
    bytes: Vec<u8>,
    records: Vec<Record>,
    added: Vec<(AssetPath, Vec<u8>)>,
}

impl StatCache {
    /// Call it before the first stat.
    pub fn new(file: &Path, engine: Engine) -> Self {
        let (version, parsers) = (env!("CARGO_PKG_VERSION"), env!("PARSER_FINGERPRINT"));
        let header = format!("bundlefarm stat cache {version} {parsers} {engine}\n");
        let settled_before = Time::now().minus(SETTLING_TIME);
        let (is_loaded, bytes, records, added) = Default::default();
        Self { file: file.into(), header, settled_before, is_loaded, bytes, records, added }
    }

    /// Reads the file, once. A missing, damaged or foreign one is an empty cache.
    pub fn load(&mut self) {
        if !std::mem::replace(&mut self.is_loaded, true) {
            self.bytes = fs::read(&self.file).unwrap_or_default();
            self.records = index(&self.bytes, &self.header).unwrap_or_default();
        }
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    fn path(&self, record: &Record) -> &[u8] {
        &self.bytes[record.path.clone()]
    }

    /// Each file's record, if it has one. Quickest when the files are sorted.
    pub fn find(&self, files: &[FileEntry]) -> Vec<Option<RecordId>> {
        let mut next = 0;
        let find = |file: &FileEntry| {
            let path = file.path.as_str().as_bytes();
            if self.records.get(next).is_none_or(|record| self.path(record) != path) {
                next = self.records.binary_search_by(|record| self.path(record).cmp(path)).ok()?;
            }
            next += 1;
            Some(RecordId(next - 1))
        };
        files.iter().map(find).collect()
    }

    pub fn get<T: DeserializeOwned>(&self, id: RecordId, stamp: Stamp) -> Option<T> {
        let body = &self.bytes[self.records[id.0].body.clone()];
        let (stored, value) = postcard::take_from_bytes::<Stamp>(body).ok()?;
        if stored == stamp { postcard::from_bytes(value).ok() } else { None }
    }

    /// False while the file is too fresh to trust its stamp.
    pub fn may_hold(&self, stamp: Stamp) -> bool {
        stamp.changed < self.settled_before
    }

    /// The body to [`add`](Self::add).
    pub fn encode<T: Serialize>(stamp: Stamp, value: &T) -> Option<Vec<u8>> {
        postcard::to_extend(&(stamp, value), Vec::with_capacity(128)).ok()
    }

    pub fn keep(&mut self, id: RecordId) {
        self.records[id.0].used = true;
    }

    pub fn add(&mut self, path: AssetPath, body: Vec<u8>) {
        self.added.push((path, body));
    }

    /// Replaces the file in one step, if anything changed. Of two commands at once the later one
    /// wins, and either's cache is valid. A torn write fails the checksum, so there is no fsync.
    pub fn save(&self, drop_unused: bool) -> io::Result<()> {
        let stays = |record: &&Record| record.used || !drop_unused;
        if self.added.is_empty() && self.records.iter().all(|record| stays(&record)) {
            return Ok(());
        }
        let added = self.added.iter().map(|(path, body)| (path.as_str().as_bytes(), &body[..]));
        let old = self.records.iter().filter(stays);
        let old = old.map(|record| (self.path(record), &self.bytes[record.body.clone()]));
        let mut records: Vec<_> = added.chain(old).collect();
        records.sort_by_key(|(path, _)| *path);
        records.dedup_by_key(|(path, _)| *path);

        let folder = self.file.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
        let hashing = HashingWriter(&mut temporary, blake3::Hasher::new());
        let mut out = BufWriter::with_capacity(1 << 18, hashing);
        out.write_all(self.header.as_bytes())?;
        for field in records.into_iter().flat_map(|(path, body)| [path, body]) {
            out.write_all(&u32::try_from(field.len()).map_err(io::Error::other)?.to_le_bytes())?;
            out.write_all(field)?;
        }
        let checksum = out.into_inner()?.1.finalize();
        temporary.write_all(checksum.as_bytes())?;
        bundlefarm_system::rename(temporary.into_temp_path(), &self.file)
    }
}

fn index(bytes: &[u8], header: &str) -> Option<Vec<Record>> {
    let (bytes, checksum) = bytes.split_last_chunk::<32>()?;
    if !bytes.starts_with(header.as_bytes()) || blake3::hash(bytes) != *checksum {
        return None;
    }
    let field = |at: usize| {
        let length = u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize;
        Some(at + 4..(at + 4).checked_add(length)?).filter(|range| range.end <= bytes.len())
    };
    let (mut records, mut at) = (Vec::new(), header.len());
    while at < bytes.len() {
        let path = field(at)?;
        let body = field(path.end)?;
        at = body.end;
        records.push(Record { path, body, used: false });
    }
    Some(records)
}

struct HashingWriter<W>(W, blake3::Hasher);

impl<W: Write> Write for HashingWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes)?;
        self.1.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
