//! The bundles that an Addressables catalog in JSON names.

use std::path::Path;

use serde::Deserialize;

use super::FindError;

#[derive(Deserialize)]
struct Catalog {
    #[serde(rename = "m_InternalIds")]
    ids: Vec<String>,
    #[serde(rename = "m_InternalIdPrefixes", default)]
    prefixes: Vec<String>,
}

/// Where the game loads each from. None if the file is something else, or encrypted.
pub(super) fn load_paths(file: &Path) -> Result<Vec<String>, FindError> {
    let text = std::fs::read(file).map_err(FindError::io(file))?;
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    let Ok(Catalog { ids, prefixes }) = serde_json::from_slice(text) else { return Ok(Vec::new()) };
    let expanded = |id: &str| {
        let (number, rest) = id.rsplit_once('#')?;
        Some(format!("{}{rest}", prefixes.get(number.parse::<usize>().ok()?)?))
    };
    let bundles = ids.into_iter().filter(|id| id.ends_with(".bundle"));
    Ok(bundles.map(|id| expanded(&id).unwrap_or(id).replace('\\', "/")).collect())
}
