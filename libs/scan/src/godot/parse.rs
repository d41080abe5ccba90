//! Chooses the parser for one file of a Godot project.

use std::collections::BTreeSet;
use std::io::{BufRead, SeekFrom};

use bundlefarm_model::{
    AssetKey, AssetPath, AssetType, EdgeKind, FileRole, GodotUid, Reference, SourceFile,
};
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

use super::imports::{self, ImportFile, Record};
use super::script::{self, Heading};
use super::settings::{self, ProjectFile};
use super::statements::Statements;
use super::{binary, layout, links};
use crate::ScanError;
use crate::content::{Content, without_bom};
use crate::error::ParseError;
use crate::media::{self, FileFacts, lower_extension};
use crate::project::Scanned;
use crate::walk::FileEntry;

/// All that one file says, as the stat cache keeps it.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Parsed {
    /// Its uid or, in a sidecar, its resource's.
    pub key: Option<AssetKey>,
    /// The class that a resource's header names.
    pub class: String,
    pub is_binary: bool,
    pub references: Vec<Reference>,
    /// The identifiers in its scripts.
    pub words: BTreeSet<String>,
    /// Of a file that an importer may have read or written.
    pub md5: Option<u128>,
    pub facts: FileFacts,
    /// The files that hold a glTF model's geometry.
    pub buffers: Vec<AssetPath>,
    pub heading: Option<Box<Heading>>,
    pub import: Option<Box<ImportFile>>,
    pub record: Option<Box<Record>>,
    pub project: Option<Box<ProjectFile>>,
    /// The rest of a sentence that starts with the path. It is no error yet, since damage to an
    /// imported file must not stop a scan.
    pub damage: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) struct File<'a> {
    pub path: &'a AssetPath,
    scanned: &'a Scanned<Parsed>,
}

impl<'a> File<'a> {
    pub fn all(entries: &'a [FileEntry], scanned: &'a [Scanned<Parsed>]) -> Vec<Self> {
        let pairs = entries.iter().zip(scanned);
        pairs.map(|(entry, scanned)| Self { path: &entry.path, scanned }).collect()
    }

    pub fn parsed(&self) -> &'a Parsed {
        &self.scanned.parsed
    }

    pub fn with_role(&self, role: FileRole) -> SourceFile {
        self.scanned.source_file(self.path, role)
    }

    pub fn check(&self) -> Result<(), ScanError> {
        let error = |problem| Err(ScanError::BadFile { path: self.path.clone(), problem });
        self.parsed().damage.clone().map_or(Ok(()), error)
    }
}

pub(super) fn parse(path: &AssetPath, content: &mut Content) -> Result<Parsed, ParseError> {
    let (extension, mut parsed) = (lower_extension(path), Parsed::default());
    match read(path, &extension, content, &mut parsed) {
        Err(ParseError::Bad(problem)) => parsed.damage = Some(problem),
        result => result?,
    }
    parsed.references.sort_unstable();
    parsed.references.dedup();
    // Plug-ins import any kind of file, and the cache cannot wait to see which has an `.import`.
    if !matches!(extension.as_str(), "tscn" | "tres" | "gd" | "import" | "uid" | "md5") {
        let mut md5 = Md5::new();
        content.windows(|bytes, range| md5.update(&bytes[range]))?;
        parsed.md5 = Some(u128::from_be_bytes(md5.finalize().into()));
    }
    Ok(parsed)
}

fn read(
    path: &AssetPath,
    extension: &str,
    content: &mut Content,
    parsed: &mut Parsed,
) -> Result<(), ParseError> {
    // Most classes of resource have an extension of their own as well.
    let is_signed =
        binary::is_resource(content.head()) && media::asset_type(extension) == AssetType::Other;
    match extension {
        _ if content.is_lfs_pointer() => {}
        "godot" if path.as_str() == layout::PROJECT_FILE => {
            settings::parse(path, Statements::new(content.seekable()?)?, parsed)?;
        }
        "tscn" | "tres" => text_resource(path, Statements::new(content.seekable()?)?, parsed)?,
        "import" => imports::parse(path, Statements::new(content.seekable()?)?, parsed)?,
        "md5" => parsed.record = Record::parse(content.head()).map(Box::new),
        "uid" => parsed.key = GodotUid::parse(text(content)?.trim()).map(GodotUid::key),
        "gd" => parsed.heading = Some(script::read_script(path, &text(content)?, parsed).into()),
        _ if layout::is_shader(extension) => script::read_shader(path, &text(content)?, parsed),
        _ if layout::is_binary_resource(extension) || is_signed => {
            parsed.is_binary = true;
            binary::parse(path, content.seekable()?, parsed)?;
        }
        _ => {
            parsed.facts = FileFacts::read(extension, content)?;
            if extension == "gltf" {
                gltf(path, content, parsed)?;
            }
        }
    }
    Ok(())
}

fn text(content: &mut Content) -> Result<String, ParseError> {
    Ok(encoding_rs::UTF_8.decode_with_bom_removal(content.whole()?).0.into_owned())
}

fn text_resource(
    path: &AssetPath,
    mut statements: Statements<impl BufRead>,
    parsed: &mut Parsed,
) -> Result<(), ParseError> {
    let header = statements.next()?.filter(|first| first.is_tag && first.key.starts_with("gd_"));
    let problem = "is no Godot resource: it lacks [gd_scene] or [gd_resource] at byte 0";
    let header = header.ok_or_else(|| ParseError::Bad(problem.into()))?;
    parsed.key = GodotUid::parse(header.get("uid")).map(GodotUid::key);
    parsed.class = header.get("type").to_owned();
    while let Some(statement) = statements.next()? {
        match (statement.is_tag, statement.key.as_str()) {
            (true, "ext_resource") => {
                let spellings = [statement.get("uid"), statement.get("path")];
                parsed.references.extend(links::hard(path, spellings));
            }
            (false, "script/source") => _ = script::read_script(path, statement.first(), parsed),
            (false, "code") => script::read_shader(path, statement.first(), parsed),
            // Godot 3 opens a font's file by this path.
            (false, "font_path") => {
                parsed.references.extend(links::hard(path, [statement.first()]));
            }
            _ => {
                let inline = statement.inline_resources().filter_map(|one| links::hard(path, one));
                let mentions = statement.texts().filter_map(|text| links::mention(path, text));
                parsed.references.extend(inline.chain(mentions));
            }
        }
    }
    Ok(())
}

/// Judging a model that is not valid JSON is the importer's job.
fn gltf(path: &AssetPath, content: &mut Content, parsed: &mut Parsed) -> Result<(), ParseError> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Model {
        images: Vec<Part>,
        buffers: Vec<Part>,
    }
    #[derive(Deserialize)]
    struct Part {
        uri: Option<String>,
    }
    let file = |part: &Part| {
        let uri = part.uri.as_ref().filter(|uri| !uri.starts_with("data:"))?;
        links::resolve(path, &percent_encoding::percent_decode_str(uri).decode_utf8_lossy())
    };
    let mark = content.head().len() - without_bom(content.head()).len();
    let mut reader = content.seekable()?;
    reader.seek(SeekFrom::Start(mark as u64))?;
    let model: Model = serde_json::from_reader(reader).unwrap_or_default();
    let images = model.images.iter().filter_map(file);
    parsed.references.extend(images.map(|image| links::to_path(&image, EdgeKind::Hard)));
    parsed.buffers = model.buffers.iter().filter_map(file).collect();
    Ok(())
}
