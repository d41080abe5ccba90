//! Finds guid references in text. Unity's YAML is not standard and scenes can be huge, so this
//! matches tokens in windows and builds no tree.

use std::ops::Range;
use std::sync::LazyLock;

use bundlefarm_model::Guid;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use super::packages;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Link {
    pub guid: Guid,
    pub kind: LinkKind,
    pub provider: Provider,
}

/// Strongest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum LinkKind {
    Hard,
    /// Written like a hard one, in a field that no player has.
    EditorOnly,
    Soft,
}

/// Who else might have the target when the project does not, going by the reference's own text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Provider {
    Engine,
    Package,
    Nobody,
}

/// Leaves one link to each guid: a hard one if there is one.
pub(super) fn tidy(links: &mut Vec<Link>) {
    links.sort_unstable();
    links.dedup_by_key(|link| link.guid);
}

/// Sixteen zeros, a letter and fifteen zeros.
pub(super) fn is_builtin(guid: Guid) -> bool {
    matches!(guid.0, [0, 0, 0, 0, 0, 0, 0, 0, 0xd0 | 0xe0 | 0xf0, 0, 0, 0, 0, 0, 0, 0])
}

/// The guid that `text` starts with. All zeros stands for none.
pub(super) fn leading_guid(text: &[u8]) -> Option<Guid> {
    let (digits, rest) = text.split_at_checked(32)?;
    let guid: Guid = str::from_utf8(digits).ok()?.parse().ok()?;
    (guid.0 != [0; 16] && !rest.first().is_some_and(u8::is_ascii_alphanumeric)).then_some(guid)
}

/// A piece of a file. Only matches that start in `range` are its own; the rest is context.
#[derive(Clone)]
pub(super) struct Window<'a> {
    pub text: &'a [u8],
    pub range: Range<usize>,
}

pub(super) type Token = LazyLock<Finder<'static>>;

impl<'a> Window<'a> {
    pub fn whole(text: &'a [u8]) -> Self {
        Self { text, range: 0..text.len() }
    }

    /// The text before and after each match.
    pub fn around(&self, token: &'static Token) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let (text, Range { start, end }) = (self.text, self.range.clone());
        let starts = token.find_iter(&text[start..]).map(move |at| start + at);
        let own = starts.take_while(move |&at| at < end);
        own.map(move |at| (&text[..at], &text[at + token.needle().len()..]))
    }

    pub fn has_conflict_marker(&self) -> bool {
        static MARKER: Token = Token::new(|| Finder::new("<<<<<<<"));
        self.around(&MARKER).any(|(before, after)| {
            // Git writes longer markers for a rename, and where attributes tell it to.
            let next = after.iter().find(|&&byte| byte != b'<');
            matches!(before, [] | [.., b'\n' | b'\r'] | [0xef, 0xbb, 0xbf])
                && next.is_none_or(u8::is_ascii_whitespace)
        })
    }

    /// `{fileID: N, guid: G, type: T}`, which may wrap after a comma. True if one is a material's
    /// to its shader.
    pub fn object_links(&self, links: &mut Vec<Link>) -> bool {
        static GUID: Token = Token::new(|| Finder::new("guid:"));
        let (mut previous, mut names_shader): (&[u8], _) = (&[], false);
        for (before, after) in self.around(&GUID) {
            let value = after.trim_ascii_start();
            // A prefab instance names its source once for each override.
            if value.get(..32) == Some(previous) {
                continue;
            }
            if let Some((field, file_id)) = pointer_start(before)
                && let Some(guid) = leading_guid(value)
            {
                let kind = match is_editor_only(field, value) {
                    true => LinkKind::EditorOnly,
                    false => {
                        previous = &value[..32];
                        LinkKind::Hard
                    }
                };
                names_shader |= field == b"m_Shader";
                links.push(Link { guid, kind, provider: packages::provider(field, file_id) });
            }
        }
        names_shader
    }

    /// Addressables' and Localization's ids, and `GUID:G` as assembly definitions also write it.
    pub fn soft_links(&self, provider: Provider, links: &mut Vec<Link>) {
        static GUID: Token = Token::new(|| Finder::new("GUID"));
        static LOCALIZED: Token = Token::new(|| Finder::new("m_Localized: "));
        let ids = self.around(&GUID).filter_map(|(before, after)| {
            if before.ends_with(b" m_Asset") || before.ends_with(b"- m_") {
                after.strip_prefix(b":").map(<[u8]>::trim_ascii_start)
            } else if before.ends_with(b".m_Asset") {
                // A prefab override: the property's path, then its value on the next line.
                after.trim_ascii_start().strip_prefix(b"value: ")
            } else {
                after.strip_prefix(b":")
            }
        });
        let values = ids.chain(self.around(&LOCALIZED).map(|(_, after)| after));
        let guids = values.filter_map(leading_guid);
        links.extend(guids.map(|guid| Link { guid, kind: LinkKind::Soft, provider }));
    }

    /// Shader and effect graphs: JSON, often inside a JSON or YAML string, so quotes are escaped.
    pub fn json_links(&self, links: &mut Vec<Link>) {
        static KEYS: [Token; 4] = [
            Token::new(|| Finder::new("\"guid")),
            Token::new(|| Finder::new("\"m_Guid")),
            Token::new(|| Finder::new("\"m_FunctionSource")),
            Token::new(|| Finder::new("\"m_SubGraphGuid")),
        ];
        links.extend(KEYS.iter().flat_map(|key| self.around(key)).filter_map(|(before, after)| {
            let value = after_quote(after)?.trim_ascii_start().strip_prefix(b":")?;
            let guid = leading_guid(after_quote(value.trim_ascii_start())?)?;
            let near = &before[before.len().saturating_sub(80)..];
            let line = near.rsplit(|&byte| byte == b'\n').next()?;
            let is_preview = memchr::memmem::find(line, b"\"m_SerializedMesh\"").is_some();
            let kind = if is_preview { LinkKind::EditorOnly } else { LinkKind::Hard };
            // Render pipelines bring sub-graphs, include files and textures for graphs to use.
            Some(Link { guid, kind, provider: Provider::Package })
        }));
    }
}

/// `rest` starts at the guid.
fn is_editor_only(field: &[u8], rest: &[u8]) -> bool {
    match field {
        // A font asset's source, and what early versions of an AssetReference kept at hand.
        b"m_SourceFontFile_EditorRef" | b"m_CachedAsset" => true,
        // A GameObject's mark in the scene view. Scripts have fields of this name too.
        b"m_Icon" => memchr::memchr(b'}', rest)
            .is_some_and(|end| rest[end + 1..].trim_ascii_start().starts_with(b"m_NavMeshLayer:")),
        _ => false,
    }
}

pub(super) fn after_quote(text: &[u8]) -> Option<&[u8]> {
    let escapes = text.iter().take_while(|&&byte| byte == b'\\').count();
    text[escapes..].strip_prefix(b"\"")
}

/// Reads `field: {fileID: N,` backwards. The field is empty for an item of a list.
fn pointer_start(before: &[u8]) -> Option<(&[u8], &[u8])> {
    let before = before.trim_ascii_end().strip_suffix(b",")?;
    let (before, file_id) = split_tail(before, |byte| byte.is_ascii_digit() || byte == b'-');
    let before = before.trim_ascii_end().strip_suffix(b"{fileID:")?.trim_ascii_end();
    let before = before.strip_suffix(b":").unwrap_or(before);
    let (_, field) = split_tail(before, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
    Some((field, file_id))
}

fn split_tail(text: &[u8], belongs: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().rposition(|&byte| !belongs(byte)).map_or(0, |at| at + 1))
}
