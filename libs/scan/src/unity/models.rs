//! The materials and textures that a model asks for by name, and how its importer looks for them.

use std::collections::BTreeSet;
use std::io;

use memchr::memmem::{self, Finder};
use serde::{Deserialize, Serialize};

use super::document::field_value;
use super::links::{Token, Window};
use crate::content::Content;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct ModelNames {
    pub materials: BTreeSet<String>,
    /// File names, without the folders that they had on the artist's machine.
    pub textures: BTreeSet<String>,
}

impl ModelNames {
    pub fn of_fbx(content: &mut Content) -> io::Result<Self> {
        static BINARY_MATERIAL: Token = Token::new(|| Finder::new("\0\x01Material"));
        static TEXT_MATERIAL: Token = Token::new(|| Finder::new("\"Material::"));
        static TEXTURE: Token = Token::new(|| Finder::new("RelativeFilename"));
        let is_binary = content.head().starts_with(b"Kaydara FBX Binary");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let mut names = Self::default();
        content.windows(|bytes, range| {
            let window = Window { text: bytes, range };
            if is_binary {
                let materials = window.around(&BINARY_MATERIAL).map(|(before, _)| before);
                names.materials.extend(materials.filter_map(binary_name).map(text));
            } else {
                let materials = window.around(&TEXT_MATERIAL).map(|(_, after)| after);
                names.materials.extend(materials.filter_map(to_quote).map(text));
            }
            let paths = window.around(&TEXTURE).filter_map(|(_, after)| match after {
                [b'S', a, b, 0, 0, rest @ ..] => rest.get(..u16::from_le_bytes([*a, *b]).into()),
                _ => to_quote(after.strip_prefix(b":")?.trim_ascii_start().strip_prefix(b"\"")?),
            });
            let files = paths.filter_map(|path| path.rsplit(|byte| b"/\\".contains(byte)).next());
            names.textures.extend(files.filter(|file| !file.is_empty()).map(text));
        })?;
        Ok(names)
    }
}

fn to_quote(text: &[u8]) -> Option<&[u8]> {
    Some(&text[..memchr::memchr(b'"', text)?])
}

/// A string is `S`, its length and its bytes, here the name and then the class.
fn binary_name(before: &[u8]) -> Option<&[u8]> {
    const CLASS: usize = b"\0\x01Material".len();
    (0..256).find_map(|length| {
        let (head, name) = before.split_at_checked(before.len().checked_sub(length)?)?;
        let stated = head.strip_suffix(&((length + CLASS) as u32).to_le_bytes())?;
        stated.ends_with(b"S").then_some(name)
    })
}

/// From the meta of a model that imports materials.
#[derive(Serialize, Deserialize)]
pub(super) struct MaterialSearch {
    /// The materials that the meta maps to assets by guid.
    pub remapped: BTreeSet<String>,
    /// The legacy mode, in which the others are `.mat` files and not parts of the model.
    pub is_external: bool,
    pub naming: Naming,
    pub scope: Scope,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Naming {
    Texture,
    Material,
    ModelAndMaterial,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Scope {
    Local,
    Upwards,
    Everywhere,
}

impl MaterialSearch {
    pub fn read(meta: &[u8]) -> Option<Self> {
        let number = |key: &str| meta.get(memmem::find(meta, key.as_bytes())? + key.len()).copied();
        let modes = [number(" materialImportMode: "), number(" importMaterials: ")];
        if modes.contains(&Some(b'0')) {
            return None;
        }
        let remapped = memmem::find_iter(meta, "type: UnityEngine:Material").filter_map(|at| {
            let rest = &meta[at..];
            let rest = &rest[memmem::find(rest, b" name:")? + b" name:".len()..];
            field_value(&rest[..memchr::memchr(b'\n', rest)?])
        });
        let scope = number(" materialSearch: ");
        Some(Self {
            remapped: remapped.collect(),
            // Editors that knew no other mode wrote no location.
            is_external: number(" materialLocation: ").map_or(scope.is_some(), |it| it == b'0'),
            naming: match number(" materialName: ") {
                Some(b'1') => Naming::Material,
                Some(b'2') => Naming::ModelAndMaterial,
                _ => Naming::Texture,
            },
            scope: match scope {
                Some(b'0') => Scope::Local,
                Some(b'2') => Scope::Everywhere,
                _ => Scope::Upwards,
            },
        })
    }
}
