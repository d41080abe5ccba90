//! Lints of the checkout itself: references, ids, metas and names.

use std::collections::{BTreeMap, BTreeSet};

use bundlefarm_model::{
    Asset, AssetType, Engine, FileRole, LineEnds, LintCode, Reference, is_unity_plugin,
};
use foldhash::{HashMap, HashSet};

use super::Linter;
use crate::matcher::fold;

pub(super) fn check(linter: &mut Linter<'_>) {
    missing_references(linter);
    duplicate_guids(linter);
    path_collisions(linter);
    line_endings(linter);
    if linter.rules.engine == Engine::Unity {
        metas(linter);
    }
}

fn missing_references(linter: &mut Linter<'_>) {
    let graph = linter.graph;
    // A target that one reference shows to be a package's is that for all of them.
    let outside: HashSet<_> = (graph.unresolved())
        .filter(|(_, reference)| reference.may_be_outside)
        .filter_map(|(_, reference)| reference.key.as_ref())
        .collect();
    let is_outside = |reference: &Reference| {
        reference.may_be_outside || reference.key.as_ref().is_some_and(|key| outside.contains(key))
    };
    let mut missing = BTreeMap::<_, BTreeSet<String>>::new();
    for (from, reference) in graph.unresolved().filter(|(_, reference)| !is_outside(reference)) {
        let path = reference.path.as_ref().map(ToString::to_string);
        let key = reference.key.as_ref().map(ToString::to_string);
        missing.entry(from).or_default().extend(path.or(key));
    }
    for (from, targets) in missing {
        let fix = "restore the missing asset, or clear the reference in the editor";
        let message = "refers to something that is not in the project";
        linter.report_with(LintCode::MissingReference, &graph[from].path, message, fix, targets);
    }
}

fn duplicate_guids(linter: &mut Linter<'_>) {
    let graph = linter.graph;
    for (index, asset) in graph.iter() {
        let Some(key) = &asset.key else { continue };
        if let Some(first) = graph.find_key(key).filter(|&first| first != index) {
            linter.report(
                LintCode::DuplicateGuid,
                &asset.path,
                format_args!(
                    "has the id {key} of {}, which gets all references",
                    graph[first].path
                ),
                "delete the copy, or have the editor give it a new id (in Unity, delete its .meta)",
            );
        }
    }
}

fn path_collisions(linter: &mut Linter<'_>) {
    let mut seen = HashSet::default();
    let mut first_spelling = HashMap::default();
    for asset in linter.graph.assets() {
        let path = asset.path.as_str();
        let folders = path.rmatch_indices('/').map(|(slash, _)| &path[..slash]);
        for path in [path].into_iter().chain(folders).take_while(|&path| seen.insert(path)) {
            let first = *first_spelling.entry(fold(path)).or_insert(path);
            if first != path {
                linter.report(
                    LintCode::PathCollision,
                    path,
                    format_args!("differs from {first} only in letter case or Unicode form"),
                    "rename one: Windows or macOS takes them for the same",
                );
            }
        }
    }
}

/// Either kind alone may be the studio's choice. Both mean that something converts them.
fn line_endings(linter: &mut Linter<'_>) {
    let Linter { graph, rules, layout, .. } = *linter;
    let known: HashMap<_, _> = rules.settings.line_ends.iter().map(|it| (&it.0, it.1)).collect();
    let bundled = graph.iter().filter(|&(index, _)| layout.is_bundled(index));
    let files = bundled.flat_map(|(_, asset)| &asset.files);
    let texts: Vec<_> = (files.filter(|file| file.role != FileRole::Sidecar))
        .filter_map(|file| Some((&file.path, *known.get(&file.path)?)))
        .collect();
    let count = |wanted| texts.iter().filter(|(_, ends)| *ends == wanted).count();
    let usual =
        if count(LineEnds::Crlf) > count(LineEnds::Lf) { LineEnds::Crlf } else { LineEnds::Lf };
    for (path, ends) in texts.into_iter().filter(|(_, ends)| *ends != usual) {
        let message = match ends {
            LineEnds::Mixed => "has both CRLF and LF line endings".to_owned(),
            _ => format!("has {ends} line endings, but other bundled text has {usual}"),
        };
        let fix = "give all checkouts the same endings, or their bundles differ: `* text=auto eol=lf` \
                   in .gitattributes, or `LineEnd: unix` in each Perforce workspace";
        linter.report(LintCode::MixedLineEndings, path, message, fix);
    }
}

/// A build's graph also holds the files that its builders read, which Unity does not import.
fn is_builder_input(asset: &Asset) -> bool {
    let path = &asset.path;
    let is_imported =
        path.as_str().starts_with("Assets/") || path.folder().starts_with("Packages/");
    !asset.ships && asset.asset_type == AssetType::Other && !is_imported
}

fn metas(linter: &mut Linter<'_>) {
    let orphans = linter.rules.settings.orphan_sidecars.iter();
    let mut orphans: BTreeMap<_, _> = orphans.map(|meta| (fold(meta.as_str()), meta)).collect();
    for asset in linter.graph.assets() {
        if asset.files_of(FileRole::Sidecar).next().is_some()
            || asset.path.folder().split('/').any(|name| is_unity_plugin(name.as_bytes()))
            || is_builder_input(asset)
        {
            continue;
        }
        let fix = match orphans.remove(&fold(&format!("{}.meta", asset.path))) {
            Some(meta) => format!("rename {} to match its letter case", meta.file_name()),
            None => "open the project in Unity and commit the .meta that it writes".to_owned(),
        };
        let message = "has no .meta, so each machine gives it another guid";
        linter.report(LintCode::MissingMeta, &asset.path, message, &fix);
    }
    for meta in orphans.into_values() {
        let fix = "delete the .meta, or commit its asset (Git leaves out empty folders)";
        linter.report(LintCode::OrphanMeta, meta, "belongs to no file or folder", fix);
    }
}
