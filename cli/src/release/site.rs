//! From `--to` to a site.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use bundlefarm_release::publish::{FolderSite, Site};
use url::Url;

use super::bucket::BucketSite;
use crate::failure::{Failure, Result};

pub struct NamedSite {
    /// One spelling for all the ways to write it.
    pub name: String,
    /// A folder's path as it was typed, if that leads through a link.
    pub alias: Option<String>,
    site: Box<dyn Site>,
}

impl NamedSite {
    pub fn open(text: &str) -> Result<Self> {
        if let Some(folder) = Self::folder(text)? {
            let folder: PathBuf = std::path::absolute(folder)?.components().collect();
            let (name, typed) = (real_name(&folder), folder.display().to_string());
            return Ok(Self {
                alias: (typed != name).then_some(typed),
                name,
                site: Box::new(FolderSite::new(folder)),
            });
        }
        if text.to_ascii_lowercase().starts_with("http") {
            return Err(Failure::bad_input(format_args!("{text} is where players read"))
                .hint("give the folder or the s3://, gs:// or az:// URL behind it"));
        }
        Ok(Self {
            name: text.trim_end_matches('/').to_owned(),
            alias: None,
            site: Box::new(BucketSite::open(text)?),
        })
    }

    /// The folder that a plain path or a `file://` URL names.
    pub fn folder(text: &str) -> Result<Option<PathBuf>> {
        let wrong = || Failure::bad_input(format_args!("site {text:?} is not a folder or a URL"));
        match text.split_once("://") {
            None if text.is_empty() => Err(wrong()),
            None => Ok(Some(text.into())),
            Some((scheme, _)) if scheme.eq_ignore_ascii_case("file") => Url::parse(text)
                .ok()
                .and_then(|url| url.to_file_path().ok())
                .map(Some)
                .ok_or_else(wrong),
            Some(_) => Ok(None),
        }
    }
}

/// With links followed, as far as the folder exists. A bucket's URL stays as it is.
pub fn real_name(site: &Path) -> String {
    let real = site.ancestors().filter(|it| it.is_absolute()).find_map(|existing| {
        Some(
            existing
                .canonicalize()
                .ok()?
                .join(site.strip_prefix(existing).ok()?)
                .components()
                .collect::<PathBuf>(),
        )
    });
    bundlefarm_system::with_plain_paths(real.as_deref().unwrap_or(site).display().to_string())
}

impl Deref for NamedSite {
    type Target = dyn Site;

    fn deref(&self) -> &Self::Target {
        &*self.site
    }
}
