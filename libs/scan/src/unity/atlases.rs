//! A packed sprite's pixels are in its atlas, although only the atlas names the sprite.

use std::collections::{BTreeMap, HashMap};

use bundlefarm_model::{Asset, AssetPath, AssetType, EdgeKind};
use memchr::memmem::Finder;

use super::assets::{File, Pair};
use super::links::{Token, Window};
use super::names::to_path;
use super::settings::{SettingsFile, SpritePacker};

pub(super) fn is_atlas(extension: &str) -> bool {
    ["spriteatlas", "spriteatlasv2"].iter().any(|it| it.eq_ignore_ascii_case(extension))
}

/// An atlas of version 2 has the setting in its meta.
pub(super) fn is_bound_late(text: &Window) -> bool {
    static OFF: Token = Token::new(|| Finder::new(" bindAsDefault: 0"));
    text.around(&OFF).next().is_some()
}

/// `assets` are those of `pairs`, in their order.
pub(super) fn link_sprites(pairs: &[Pair], project_settings: &[File], assets: &mut [Asset]) {
    let packer = project_settings.iter().find_map(|file| match file.settings()? {
        SettingsFile::Editor(packer) => Some(*packer),
        _ => None,
    });
    let links = match packer.unwrap_or(SpritePacker::Atlases) {
        SpritePacker::Off => return,
        SpritePacker::Tags => by_tag(pairs),
        SpritePacker::Atlases => by_atlas(pairs, assets),
    };
    for &(sprite, target, kind) in &links {
        assets[sprite].references.push(to_path(target, kind));
    }
    for (sprite, ..) in links {
        assets[sprite].references.sort_unstable();
        assets[sprite].references.dedup();
    }
}

type Links<'a> = Vec<(usize, &'a AssetPath, EdgeKind)>;

fn by_atlas<'a>(pairs: &[Pair<'a>], assets: &[Asset]) -> Links<'a> {
    let holds_atlas = |at: &usize| is_atlas(pairs[*at].path.extension());
    let atlases: Vec<_> = (0..pairs.len()).filter(holds_atlas).collect();
    if atlases.is_empty() {
        return Vec::new();
    }
    let by_guid: HashMap<_, _> =
        pairs.iter().enumerate().rev().filter_map(|(at, it)| Some((it.guid()?, at))).collect();
    let named = |atlas: usize| {
        let links = pairs[atlas].source.iter().flat_map(|file| &file.parsed().links);
        links.filter_map(|link| by_guid.get(&link.guid).copied())
    };
    let mut links = Vec::new();
    for atlas in atlases.into_iter().filter(|&at| assets[at].ships) {
        // The game binds an atlas that is not included in the build, and loads it when it likes.
        let kind = if pairs[atlas].is_bound_late() { EdgeKind::Soft } else { EdgeKind::Hard };
        // A variant packs what its master does.
        let masters = named(atlas).filter(holds_atlas);
        for packed in masters.chain([atlas]).flat_map(named).filter(|at| !holds_atlas(at)) {
            let sprites = match assets[packed].asset_type {
                AssetType::Folder => sprites_below(pairs, pairs[packed].path),
                AssetType::Script => Vec::new(),
                _ => vec![packed],
            };
            links.extend(sprites.into_iter().map(|sprite| (sprite, pairs[atlas].path, kind)));
        }
    }
    links
}

fn sprites_below(pairs: &[Pair], folder: &AssetPath) -> Vec<usize> {
    let prefix = format!("{folder}/");
    let first = pairs.partition_point(|pair| pair.path.as_str() < prefix.as_str());
    let below = (first..pairs.len()).take_while(|&at| pairs[at].path.as_str().starts_with(&prefix));
    below.filter(|&at| pairs[at].is_sprite()).collect()
}

/// The legacy packer has no asset for an atlas. A ring makes the sprites of a tag need each other.
fn by_tag<'a>(pairs: &[Pair<'a>]) -> Links<'a> {
    let mut tags = BTreeMap::<_, Vec<_>>::new();
    for (at, pair) in pairs.iter().enumerate().filter(|(_, pair)| pair.is_sprite()) {
        if let Some(tag) = pair.packing_tag() {
            tags.entry(tag).or_default().push(at);
        }
    }
    let rings =
        tags.values().flat_map(|sprites| sprites.iter().zip(sprites.iter().cycle().skip(1)));
    rings.map(|(&sprite, &next)| (sprite, pairs[next].path, EdgeKind::Rule)).collect()
}
