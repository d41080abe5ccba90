//! Godot 3 and 4 projects: everything below `project.godot`, with what the engine imported.

mod assets;
mod binary;
mod imports;
mod layout;
mod links;
mod names;
mod parse;
mod script;
mod settings;
mod statements;

use std::collections::{BTreeSet, HashMap};

use bundlefarm_model::{Engine, EngineSettings, GodotSettings, Graph};

use self::imports::Imports;
use self::layout::{Layout, PROJECT_FILE};
use self::parse::File;
use crate::project::Project;
use crate::{Findings, ScanError, ScanStats};

pub(crate) fn scan(project: &mut Project) -> Result<Findings, ScanError> {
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
        Layout::new(&root, godot.unwrap_or(GodotSettings { major: 4, visible_data: false }));
    let tree = project.walk(&|folder, name| layout.is_scanned(folder, name))?;
    let (cached, sources): (Vec<_>, Vec<_>) =
        tree.files.into_iter().partition(|file| layout.is_cached(&file.path));
    let read = project.read(&sources, parse::parse)?;
    let mut files = File::all(&sources, &read);
    files.insert(files.partition_point(|file| file.path < project_file.path), project_file);

    // The engine never clears its import folder, so only what a resource names is read.
    let wanted = imports::wanted_files(&files, &layout);
    let cached: Vec<_> =
        cached.into_iter().filter(|file| wanted.contains(file.path.as_str())).collect();
    let read = project.read(&cached, parse::parse)?;
    let everything = File::all(&cached, &read).into_iter().chain(files.iter().copied());
    let by_path: HashMap<_, _> = everything.map(|file| (file.path.as_str(), file)).collect();

    let imports = Imports::new(&files, &by_path, &layout);
    let mut stats = ScanStats::default();
    let (assets, orphan_sidecars) = assets::build(&files, &imports, &own, &mut stats)?;
    let graph = Graph::resolve(assets)?;
    let roots = graph.find(PROJECT_FILE).into_iter().flat_map(|from| graph.edges_from(from));
    let roots = roots.map(|edge| &graph[edge.to]).filter(|asset| asset.ships);
    let entry_points = BTreeSet::from_iter(roots.map(|asset| asset.path.clone()));
    let settings = EngineSettings {
        entry_points: entry_points.into_iter().collect(),
        orphan_sidecars,
        godot,
        ..EngineSettings::default()
    };
    Ok(Findings { graph, settings, stats, warnings: own.warning().into_iter().collect() })
}
