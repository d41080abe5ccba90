//! Projects of bare prefabs, for what depends on the shape of the graph alone.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::guid_of;

pub fn prefab_file(root: &Path, number: usize) -> PathBuf {
    root.join(format!("Assets/{:04}/{number:07}.prefab", number / 100))
}

/// `keys` go into the configuration, after a group that gives every prefab a bundle if `separately`.
pub fn write_prefabs(
    root: &Path,
    count: usize,
    uses: impl Fn(usize) -> Vec<usize>,
    separately: bool,
    keys: &str,
) -> Result<()> {
    let guid = |number: usize| guid_of(&number.to_string());
    for number in 0..count {
        let mut text = format!("%YAML 1.1\n--- !u!1 &1\nGameObject:\n  m_Name: Part{number}\n");
        for used in uses(number) {
            writeln!(text, "  - {{fileID: 100100000, guid: {}, type: 3}}", guid(used))?;
        }
        let file = prefab_file(root, number);
        fs_err::create_dir_all(file.parent().unwrap_or(root))?;
        fs_err::write(&file, text)?;
        let meta = format!("fileFormatVersion: 2\nguid: {}\n", guid(number));
        fs_err::write(file.with_added_extension("meta"), meta)?;
    }
    let pack = if separately { "separately" } else { "by-folder" };
    let group = format!("[[group]]\nname = 'all'\ninclude = ['Assets/**']\npack = '{pack}'");
    Ok(fs_err::write(root.join("bundlefarm.toml"), format!("engine = 'unity'\n{group}\n{keys}"))?)
}
