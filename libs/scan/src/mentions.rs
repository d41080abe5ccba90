//! Finds where an asset's text names what is missing. A graph holds no lines, so that an edit which
//! only moves a reference changes none of it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use bundlefarm_model::{AssetPath, EdgeKind, FileRole, Finding, LintCode};
use memchr::memmem::Finder;
use rayon::prelude::*;

use crate::Scan;

/// No text asset has longer lines, but for embedded data.
const MAX_LINE_BYTES: u64 = 1 << 20;

impl Scan {
    /// Adds the field and line of each target's first mention, if the asset is text.
    pub fn place_missing_references(&self, findings: &mut [Finding]) {
        let missing = findings.par_iter_mut().filter(|it| it.code == LintCode::MissingReference);
        missing.for_each(|Finding { path, details, .. }| {
            let Some(asset) = self.graph.find(path).map(|at| &self.graph[at]) else { return };
            let mut unplaced = Vec::from_iter(details);
            for file in asset.files.iter().filter(|file| file.role != FileRole::Payload) {
                let other = Some(&file.path).filter(|&it| *it != asset.path);
                if let Ok(opened) = File::open(self.locate(&file.path)) {
                    place(BufReader::new(opened), other, &mut unplaced);
                }
            }
        });
    }
}

fn place(mut text: impl BufRead, sidecar: Option<&AssetPath>, unplaced: &mut Vec<&mut String>) {
    // A path may be written from any folder.
    let finder =
        |target: &str| Finder::new(target.rsplit('/').next().unwrap_or(target)).into_owned();
    let mut targets = Vec::from_iter(unplaced.drain(..).map(|target| (finder(target), target)));
    let (mut line, mut number, mut outer) = (Vec::new(), 1, String::new());
    while !targets.is_empty()
        && text
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .is_ok_and(|read| read > 0)
        && !line.contains(&0)
    {
        // An item of a list has no name of its own.
        if let Some(key) = key_of(&line) {
            outer = key;
        }
        for (_, target) in targets.extract_if(.., |(finder, _)| finder.find(&line).is_some()) {
            let field = if outer.is_empty() { String::new() } else { format!("{outer} on ") };
            let file = sidecar.map(|it| format!(" of {}", it.file_name())).unwrap_or_default();
            *target += &format!(", in {field}line {number}{file}");
        }
        number += usize::from(line.ends_with(b"\n"));
        line.clear();
    }
    unplaced.extend(targets.into_iter().map(|(_, target)| target));
}

/// As YAML, JSON and Godot's files write one. A Godot section has none, and nor has a `.refs` list.
fn key_of(line: &[u8]) -> Option<String> {
    let line = line.trim_ascii_start();
    if line.starts_with(b"[") {
        return Some(String::new());
    }
    let line = line.strip_prefix(b"- ").unwrap_or(line);
    let key = str::from_utf8(&line[..memchr::memchr2(b':', b'=', line)?]).ok()?;
    let key = key.trim().trim_matches('"');
    let is_name = key.chars().all(|it| it.is_alphanumeric() || "_/".contains(it));
    (is_name && key.parse::<EdgeKind>().is_err()).then(|| key.to_owned())
}
