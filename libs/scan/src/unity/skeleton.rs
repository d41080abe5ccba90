//! Bone and transform names in a text prefab.

use std::collections::HashMap;

use memchr::memmem::{self, Finder};

use super::document::field_value;
use super::links::Token;
use crate::media::FileFacts;

/// Larger prefabs are levels, not characters, and are not held in memory to find out.
pub(super) const MAX_PREFAB_BYTES: u64 = 16 << 20;

const GAME_OBJECT: &[u8] = b"1";
const TRANSFORM: &[u8] = b"4";
const ANIMATOR: &[u8] = b"95";
const SKINNED_MESH_RENDERER: &[u8] = b"137";
const PREFAB: &[u8] = b"1001";

/// One `--- !u!<class> &<id>` section.
struct Object<'a> {
    class: &'a [u8],
    id: &'a [u8],
    /// It stands in for an object of a nested prefab or model, which has the name.
    is_stripped: bool,
    body: &'a [u8],
}

pub(super) fn read(text: &[u8]) -> FileFacts {
    let objects = objects(text);
    let of = |class| objects.iter().filter(move |object| object.class == class);
    let is_bare =
        objects.iter().all(|object| [GAME_OBJECT, TRANSFORM, PREFAB].contains(&object.class));
    let moves = of(SKINNED_MESH_RENDERER).chain(of(ANIMATOR)).next().is_some();
    if !(moves || is_bare) || of(TRANSFORM).next().is_none() {
        return FileFacts::None;
    }
    let names: HashMap<_, _> = of(GAME_OBJECT)
        .filter_map(|object| Some((object.id, field_value(object.after("\n  m_Name:")?)?)))
        .collect();
    let transforms: HashMap<_, _> = of(TRANSFORM)
        .filter_map(|object| {
            let owner = file_id(object.after("\n  m_GameObject: {fileID: ")?);
            Some((object.id, names.get(owner)?))
        })
        .collect();
    let bones: Vec<_> = of(SKINNED_MESH_RENDERER)
        .filter_map(|object| object.after("\n  m_Bones:"))
        .flat_map(|list| {
            let lines = list.split(|&byte| byte == b'\n').skip(1);
            lines.map_while(|line| line.strip_prefix(b"  - {fileID: ")).map(file_id)
        })
        .filter_map(|id| transforms.get(id).map(|&name| name.clone()))
        .collect();
    // Where the rig may be in a nested model, a partial list would make its bones look missing.
    if bones.is_empty() && objects.iter().any(|object| object.is_stripped) {
        return FileFacts::None;
    }
    FileFacts::rig(bones, transforms.into_values().cloned().collect())
}

fn objects(text: &[u8]) -> Vec<Object<'_>> {
    static HEADER: Token = Token::new(|| Finder::new("--- !u!"));
    let starts: Vec<_> = HEADER.find_iter(text).chain([text.len()]).collect();
    let objects = starts.windows(2).filter_map(|bounds| {
        let section = &text[bounds[0] + HEADER.needle().len()..bounds[1]];
        let (header, body) = section.split_at(memchr::memchr(b'\n', section)?);
        let mut words = header.trim_ascii_end().split(|&byte| byte == b' ');
        let (class, id) = (words.next()?, words.next()?.strip_prefix(b"&")?);
        Some(Object { class, id, is_stripped: words.next().is_some(), body })
    });
    objects.collect()
}

impl<'a> Object<'a> {
    fn after(&self, key: &str) -> Option<&'a [u8]> {
        memmem::find(self.body, key.as_bytes()).map(|at| &self.body[at + key.len()..])
    }
}

fn file_id(text: &[u8]) -> &[u8] {
    text.split(|byte| b",}".contains(byte)).next().unwrap_or_default()
}
