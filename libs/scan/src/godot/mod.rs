//! Godot 3 and 4 projects: everything below `project.godot`, with what the engine imported.

mod assets;
mod binary;
mod constants;
mod freshness;
mod imports;
mod layout;
mod links;
mod names;
mod parse;
mod preloads;
mod presets;
mod properties;
mod script;
mod settings;
mod statements;
mod variants;

use std::collections::{BTreeSet, HashMap};

use bundlefarm_model::{
    AssetPath, Engine, EngineSettings, GodotProject, GodotSettings, Graph, OwnSettings,
};

use self::imports::Imports;
use self::layout::{PRESETS_FILE, PROJECT_FILE, ProjectFolders};
use self::parse::File;
use self::presets::Presets;
use crate::project::Project;
use crate::provenance::Provenance;
use crate::scanner::{Findings, Scanner};
use crate::{ScanError, ScanOptions, ScanStats};

pub(crate) const SCANNER: Scanner = Scanner {
    detect: |root| root.join(PROJECT_FILE).is_file(),
    scan,
    needs_whole_checkout: None,
    has_cooker: false,
    reads_platform: true,
    lists_both_edge_kinds: false,
};

fn scan(project: &mut Project, options: &ScanOptions) -> Result<Findings, ScanError> {
    let root = project.root().to_owned();
    let listed = project.walk(&|folder, name| folder.is_empty() && name == PROJECT_FILE)?;
    let read = project.read(&listed.files, parse::parse)?;
    let Some(project_file) = File::all(&listed.files, &read).pop() else {
        return Err(ScanError::WrongEngine { root, engine: Engine::Godot, missing: PROJECT_FILE });
    };
    project_file.check()?;
    let own = project_file.parsed().project.clone().unwrap_or_default();
    let godot = own.settings();

    let layout =
        ProjectFolders::new(&root, godot.unwrap_or(GodotProject { major: 4, visible_data: false }));
    let tree = project.walk(&|folder, name| layout.is_scanned(folder, name))?;
    let (cached, sources): (Vec<_>, Vec<_>) =
        tree.files.into_iter().partition(|file| layout.is_cached(&file.path));
    let read = project.read(&sources, parse::parse)?;
    let mut files = File::all(&sources, &read);
    files.insert(files.partition_point(|file| file.path < project_file.path), project_file);

    // The engine never clears its import folder, so only what a resource names is read.
    let wanted = imports::wanted_files(&files, &layout);
    let is_wanted =
        |path: &AssetPath| wanted.contains(path.as_str()) || layout::is_editor_list(path);
    let cached: Vec<_> = cached.into_iter().filter(|file| is_wanted(&file.path)).collect();
    let read = project.read(&cached, parse::parse)?;
    let cached = File::all(&cached, &read);
    let editor_lists = cached.iter().copied().filter(|file| file.parsed().editor_list.is_some());
    let editor_list = editor_lists.max_by_key(|file| file.modified);
    let everything = cached.into_iter().chain(files.iter().copied());
    let by_path: HashMap<_, _> = everything.map(|file| (file.path.as_str(), file)).collect();

    let imports = Imports::new(&files, &by_path, &layout);
    let mut stats = ScanStats::default();
    let mut provenance = Provenance::open(options);
    let outdated = freshness::outdated(&files, &imports, editor_list, &mut provenance);
    let (assets, orphan_sidecars) = assets::build(&files, &imports, &own, &outdated, &mut stats)?;
    let presets = imports.file(PRESETS_FILE).map_or(&[][..], |file| &file.parsed().presets);
    let presets = Presets::choose(presets, options)?;
    let (graph, outcome) = presets.apply(Graph::resolve(assets)?, &layout, &own.autoloads)?;

    let unread = files
        .iter()
        .filter_map(|it| Some(format!("{} {}", it.path, it.parsed().warning.as_ref()?)));
    let warnings = own.warning().into_iter().chain(unread).chain(outcome.warnings);
    let warnings = warnings.chain(provenance.save()).collect();
    let roots = graph.find(PROJECT_FILE).into_iter().flat_map(|from| graph.edges_from(from));
    let roots = roots.map(|edge| &graph[edge.to]).filter(|asset| asset.ships);
    let entry_points = BTreeSet::from_iter(roots.map(|asset| asset.path.clone()));
    let settings = EngineSettings {
        entry_points: entry_points.into_iter().collect(),
        orphan_sidecars,
        unreadable: outcome.refusal.into_iter().collect(),
        protection: presets.protection(godot.map_or(4, |it| it.major)),
        own: OwnSettings::Godot(GodotSettings {
            project: godot,
            excluded_needs: outcome.hard_needs,
        }),
        ..EngineSettings::default()
    };
    Ok(Findings { graph, settings, stats, warnings })
}
