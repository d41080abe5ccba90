//! Chooses the parser for one file of a Unity project.

use std::borrow::Cow;

use bundlefarm_model::{AssetPath, AssetType, Guid, Reference};
use serde::{Deserialize, Serialize};

use super::document::{Node, with_line_feeds};
use super::links::{self, Link, Provider, Window};
use super::settings::SettingsFile;
use super::{layout, markup, meta, serialized, skeleton};
use crate::content::{Content, without_bom};
use crate::error::ParseError;
use crate::media::{self, FileFacts, lower_extension};

/// All that one file says, as the stat cache keeps it.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Parsed {
    /// In a meta, its asset's guid.
    pub guid: Option<Guid>,
    /// Sorted, one to each guid.
    pub links: Vec<Link>,
    pub facts: FileFacts,
    pub rare: Option<Box<Rare>>,
}

/// What few files have, boxed to keep the others small.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Rare {
    pub is_binary: bool,
    /// References that name a path.
    pub references: Vec<Reference>,
    /// In lower case, with its variant.
    pub bundle_name: Option<String>,
    pub settings: Option<SettingsFile>,
    /// The rest of a sentence that starts with the path.
    pub warning: Option<String>,
}

impl Parsed {
    pub fn rare(&mut self) -> &mut Rare {
        self.rare.get_or_insert_default()
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.rare().warning = Some(warning.into());
    }
}

pub(super) fn parse(path: &AssetPath, content: &mut Content) -> Result<Parsed, ParseError> {
    let extension = lower_extension(path);
    let mut parsed = Parsed::default();
    match extension.as_str() {
        "meta" => parsed = meta::parse(&whole_text(content)?),
        _ if content.size() == 0 || content.is_lfs_pointer() || layout::is_raw(path) => {}
        _ if media::asset_type(&extension) == AssetType::Text => {}
        "uxml" | "uss" | "tss" => {
            let text = without_bom(content.whole()?);
            refuse_conflict(Window::whole(text).has_conflict_marker())?;
            parsed.rare().references = markup::references(path, &String::from_utf8_lossy(text));
        }
        "shadergraph" | "shadersubgraph" => {
            search(content, &mut parsed, |window, links| window.json_links(links))?
        }
        "asmdef" | "asmref" => search(content, &mut parsed, |window, links| {
            window.soft_links(Provider::Package, links);
        })?,
        _ if is_yaml(content.head()) => parse_yaml(&extension, content, &mut parsed)?,
        _ => match serialized::Header::read(content.head()) {
            Some(header)
                if header.file_size == content.size() || layout::is_serialized(&extension) =>
            {
                serialized::parse(&header, content, &mut parsed)?;
            }
            _ if layout::is_serialized(&extension) => {
                parsed.warn("is neither Unity's YAML nor its binary form; no references were read");
            }
            _ => parsed.facts = FileFacts::read(&extension, content)?,
        },
    }
    links::tidy(&mut parsed.links);
    Ok(parsed)
}

fn whole_text(content: &mut Content) -> Result<Cow<'_, [u8]>, ParseError> {
    Ok(with_line_feeds(without_bom(content.whole()?)))
}

fn is_yaml(head: &[u8]) -> bool {
    // A conflict over the whole file, as after a change of line endings, puts a marker first.
    let start = match head.starts_with(b"<<<<<<< ") {
        true => memchr::memchr2(b'\n', b'\r', head).map_or(0, |at| at + 1),
        false => 0,
    };
    without_bom(&head[start..]).trim_ascii_start().starts_with(b"%YAML")
}

fn parse_yaml(
    extension: &str,
    content: &mut Content,
    parsed: &mut Parsed,
) -> Result<(), ParseError> {
    if extension == "prefab" && content.size() <= skeleton::MAX_PREFAB_BYTES {
        parsed.facts = skeleton::read(&whole_text(content)?);
    } else if extension == "asset"
        && let Some(read) = SettingsFile::reader_for(content.head())
    {
        match Node::first_object(&whole_text(content)?) {
            Ok(object) => parsed.rare().settings = Some(read(&object)),
            Err(cause) => parsed.warn(format!("holds settings that cannot be read: {cause}")),
        }
    }
    let holds_json = extension.starts_with("vfx");
    search(content, parsed, |window, links| {
        window.object_links(links);
        window.soft_links(Provider::Nobody, links);
        if holds_json {
            window.json_links(links);
        }
    })
}

fn search(
    content: &mut Content,
    parsed: &mut Parsed,
    find: impl Fn(&Window, &mut Vec<Link>),
) -> Result<(), ParseError> {
    let (mut has_conflict, mut tidy_at) = (false, 1024);
    content.windows(|text, range| {
        let window = Window { text, range };
        has_conflict |= window.has_conflict_marker();
        find(&window, &mut parsed.links);
        // A large scene repeats a few guids millions of times.
        if parsed.links.len() > tidy_at {
            links::tidy(&mut parsed.links);
            tidy_at = tidy_at.max(2 * parsed.links.len());
        }
    })?;
    refuse_conflict(has_conflict)
}

fn refuse_conflict(has_conflict: bool) -> Result<(), ParseError> {
    match has_conflict {
        true => Err(ParseError::Bad("holds merge-conflict markers; finish the merge".into())),
        false => Ok(()),
    }
}
