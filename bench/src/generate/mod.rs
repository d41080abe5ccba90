//! Seeded Unity projects: a library that many things share, and characters and levels that use it.

mod art;
mod layout;
mod prefabs;
mod yaml;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use bundlefarm_model::{
    Asset, AssetKey, AssetPath, AssetType, Digest, EdgeKind, FileRole, Graph, Guid, Reference,
    SourceFile,
};
pub use prefabs::{prefab_file, write_prefabs};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rayon::prelude::*;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Scene,
    Prefab,
    Data,
    Material,
    Clip,
    Controller,
    Script,
    Shader,
    /// Compressed already.
    Png,
    /// Raw pixels.
    Tga,
    Model,
}

impl Kind {
    /// Its extension, its type, and a typical size in KB.
    fn traits(self) -> (&'static str, AssetType, f64) {
        match self {
            Self::Scene => ("unity", AssetType::Scene, 600.0),
            Self::Prefab => ("prefab", AssetType::Prefab, 25.0),
            Self::Data => ("asset", AssetType::Other, 2.0),
            Self::Material => ("mat", AssetType::Material, 3.0),
            Self::Clip => ("anim", AssetType::Clip, 60.0),
            Self::Controller => ("controller", AssetType::Controller, 6.0),
            Self::Script => ("cs", AssetType::Script, 4.0),
            Self::Shader => ("shader", AssetType::Shader, 6.0),
            Self::Png => ("png", AssetType::Texture, 200.0),
            Self::Tga => ("tga", AssetType::Texture, 260.0),
            Self::Model => ("fbx", AssetType::Model, 140.0),
        }
    }
}

struct Item {
    path: String,
    guid: Guid,
    kind: Kind,
    /// Its share of the project's bytes.
    weight: f64,
    /// Positions in the blueprint.
    uses: Vec<usize>,
}

/// A project's assets and references, before any bytes are made.
pub struct Blueprint {
    items: Vec<Item>,
    seed: u64,
}

impl Blueprint {
    /// Writes about `bytes` of assets, and their metas besides.
    pub fn write(&self, root: &Path, bytes: usize) -> Result<()> {
        fs_err::create_dir(root.join("ProjectSettings"))?;
        fs_err::write(
            root.join("ProjectSettings/ProjectVersion.txt"),
            "m_EditorVersion: 2022.3.10f1\n",
        )?;
        let folders = self.items.iter().flat_map(|item| {
            item.path.match_indices('/').skip(1).map(|(end, _)| &item.path[..end])
        });
        for folder in folders.collect::<BTreeSet<_>>() {
            fs_err::create_dir_all(root.join(folder))?;
            fs_err::write(root.join(format!("{folder}.meta")), yaml::meta(guid_of(folder), None))?;
        }
        let bytes_per_weight =
            bytes as f64 / self.items.iter().map(|item| item.weight).sum::<f64>();
        self.items.par_iter().enumerate().try_for_each(|(position, item)| {
            let rng = &mut SmallRng::seed_from_u64(self.seed.rotate_left(32) ^ position as u64);
            let size = (item.weight * bytes_per_weight) as usize;
            let content = match item.kind {
                Kind::Png => art::png(size, rng),
                Kind::Tga => art::tga(size, rng),
                Kind::Model => art::mesh(size, rng),
                Kind::Script | Kind::Shader => art::code(size, rng),
                _ => yaml::asset(item, item.uses.iter().map(|&used| &self.items[used]), size, rng),
            };
            fs_err::write(root.join(&item.path), content)?;
            let meta = yaml::meta(item.guid, Some(item.kind));
            Ok(fs_err::write(root.join(format!("{}.meta", item.path)), meta)?)
        })
    }

    /// What a scan of the written project gives, but for its folders, digests and sizes.
    pub fn graph(self) -> Result<Graph> {
        let guids: Vec<_> = self.items.iter().map(|item| item.guid).collect();
        let assets = self.items.into_iter().map(|item| {
            let file = |path: &str, role| -> Result<_> {
                let (digest, size) = (Digest::of(path.as_bytes()), 1 + (item.weight * 1e3) as u64);
                Ok(SourceFile {
                    path: AssetPath::new(path)?,
                    role,
                    digest,
                    size,
                    lfs_pointer: false,
                })
            };
            let source = file(&item.path, FileRole::Source)?;
            let references = item.uses.iter().map(|&used| Reference {
                key: Some(AssetKey::Guid(guids[used])),
                path: None,
                kind: EdgeKind::Hard,
                may_be_outside: false,
            });
            let mut references: Vec<_> = references.collect();
            references.sort_unstable();
            references.dedup();
            Ok(Asset {
                path: source.path.clone(),
                asset_type: item.kind.traits().1,
                key: Some(AssetKey::Guid(item.guid)),
                ships: item.kind != Kind::Script,
                files: vec![source, file(&format!("{}.meta", item.path), FileRole::Sidecar)?],
                references,
                facts: Default::default(),
            })
        });
        Ok(Graph::resolve(assets.collect::<Result<_>>()?)?)
    }
}

fn guid_of(path: &str) -> Guid {
    let digest = Digest::of(path.as_bytes());
    Guid(std::array::from_fn(|index| digest.0[index]))
}

/// Stretches that compress alternate with stretches that do not.
pub fn write_large_file(path: &Path, size: usize, seed: u64) -> Result<()> {
    const STRETCH: usize = 8 << 20;
    let (mut file, mut rng) = (fs_err::File::create(path)?, SmallRng::seed_from_u64(seed));
    for (start, make) in (0..size).step_by(STRETCH).zip([art::mesh, art::png].into_iter().cycle()) {
        file.write_all(&make(STRETCH, &mut rng)[..STRETCH.min(size - start)])?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan_of(seed: u64) -> bundlefarm_scan::Scan {
        let folder = tempfile::tempdir().unwrap();
        Blueprint::new(300, seed).write(folder.path(), 2_000_000).unwrap();
        bundlefarm_scan::scan(folder.path(), &Default::default()).unwrap()
    }

    fn edges(graph: &Graph) -> Vec<(&AssetPath, &AssetPath)> {
        let edges = graph.iter().flat_map(|(from, asset)| {
            graph.edges_from(from).iter().map(|edge| (&asset.path, &graph[edge.to].path))
        });
        edges.collect()
    }

    #[test]
    fn the_written_project_has_the_blueprints_graph() {
        let (scan, graph) = (scan_of(1), Blueprint::new(300, 1).graph().unwrap());
        assert_eq!(edges(&scan.graph), edges(&graph));
        assert_eq!((scan.stats.assets, scan.stats.unresolved_refs), (graph.assets().len(), 0));
        assert!((2_000_000..2_600_000).contains(&scan.stats.bytes), "{}", scan.stats.bytes);
    }

    #[test]
    fn the_seed_decides_every_byte() {
        assert!(scan_of(1).graph.assets() == scan_of(1).graph.assets());
        assert!(scan_of(1).graph.assets() != scan_of(2).graph.assets());
    }
}
