//! Finding an asset or a bundle as a person names it.

use bundlefarm_model::{AssetIndex, Graph, Hint};

use crate::placement::matcher::fold;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum UnknownAsset {
    #[error("the project has no asset {text:?}")]
    None { text: String, nearest: Option<String> },
    #[error("{text:?} fits {count} assets, such as {first} and {second}")]
    Several { text: String, count: usize, first: String, second: String },
}

impl Hint for UnknownAsset {
    fn hint(&self) -> Option<String> {
        match self {
            Self::None { nearest, .. } => Some(format!("the nearest is {}", nearest.as_ref()?)),
            Self::Several { .. } => Some("give more of the path".into()),
        }
    }
}

fn as_path(text: &str) -> String {
    let path = text.replace('\\', "/");
    path.trim_start_matches("res://").trim_start_matches("./").trim_end_matches('/').to_owned()
}

/// A file's name up to its first dot, folded. All the ways to type a path have the same one.
pub fn stem(path: &str) -> String {
    let path = as_path(path);
    let name = path.rsplit('/').next().unwrap_or_default();
    fold(name.split('.').next().unwrap_or_default())
}

/// Finds an asset by its guid, its Unreal package, one of its files, or as [`find_path`] does.
pub fn find_asset(graph: &Graph, text: &str) -> Result<AssetIndex, UnknownAsset> {
    let path = as_path(text);
    if let Some(asset) = graph.find(&path) {
        return Ok(asset);
    }
    let wanted = fold(&path);
    // Unreal's Copy Reference gives `Class'/Game/Maps/Start.Start'`.
    let object = wanted.split('\'').nth(1).unwrap_or(&wanted);
    let key = object.split_once('.').filter(|_| object.starts_with('/')).map_or(object, |it| it.0);
    let named = graph.iter().filter(|(_, asset)| {
        asset.key.as_ref().is_some_and(|own| own.to_string() == key)
            || asset.files.iter().any(|file| file.path.as_str() == path)
    });
    match Vec::from_iter(named.map(|(index, asset)| (index, asset.path.as_str()))) {
        named if named.is_empty() => {
            find_path(graph.iter().map(|(index, asset)| (index, asset.path.as_str())), text)
        }
        named => the_only(&named, text),
    }
}

/// Finds a path by all of it or by its end, in any case, and with or without its extension.
pub fn find_path<'a, T: Copy>(
    paths: impl IntoIterator<Item = (T, &'a str)>,
    text: &str,
) -> Result<T, UnknownAsset> {
    let (paths, typed) = (Vec::from_iter(paths), as_path(text));
    let ending = format!("/{}", fold(&typed));
    let mut fits: [Vec<_>; 4] = Default::default();
    for &(item, path) in &paths {
        let own = format!("/{}", fold(path));
        let bare = own.rsplit_once('.').filter(|(_, extension)| !extension.contains('/'));
        let is_bare = bare.is_some_and(|(bare, _)| bare.ends_with(&ending));
        let ways = [path == typed, own == ending, own.ends_with(&ending), is_bare];
        if let Some(best) = ways.iter().position(|&way| way) {
            fits[best].push((item, path));
        }
    }
    match fits.iter().find(|fit| !fit.is_empty()) {
        Some(best) => the_only(best, text),
        None => Err(UnknownAsset::None {
            text: text.to_owned(),
            nearest: nearest(paths.iter().map(|&(_, path)| path), text).map(str::to_owned),
        }),
    }
}

fn the_only<T: Copy>(found: &[(T, &str)], text: &str) -> Result<T, UnknownAsset> {
    let text = text.to_owned();
    match found {
        [] => Err(UnknownAsset::None { text, nearest: None }),
        [(only, _)] => Ok(*only),
        [(_, first), (_, second), ..] => Err(UnknownAsset::Several {
            text,
            count: found.len(),
            first: (*first).to_owned(),
            second: (*second).to_owned(),
        }),
    }
}

/// The one whose last part is most like what was typed, if any is much like it.
pub fn nearest<'a>(names: impl IntoIterator<Item = &'a str>, text: &str) -> Option<&'a str> {
    const LEAST_LIKENESS: f64 = 0.8;
    let wanted = String::from_iter(stem(text).chars().take(255));
    let rated = names.into_iter().map(|name| (strsim::jaro_winkler(&stem(name), &wanted), name));
    let best = rated.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)))?;
    (best.0 >= LEAST_LIKENESS).then_some(best.1)
}
