//! The configuration, the lock and list files, which are read before a scan and must be of the
//! same state of the checkout.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bundlefarm_model::ConfigError;
use bundlefarm_scan::{Inventory, InventoryPages};

use crate::failure::{Failure, Result};
use crate::project::text::{parse_text, read};

#[derive(Default)]
pub struct OwnFiles {
    /// Stands in for those that the checkout lacks.
    absent: Option<Arc<Inventory>>,
    stamps: Vec<(PathBuf, Option<(u64, SystemTime)>)>,
    /// By their names in an inventory.
    texts: Vec<(String, String)>,
}

/// `None` for a file that is absent.
fn stamp(file: &Path) -> Option<(u64, SystemTime)> {
    let metadata = file.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

impl OwnFiles {
    pub fn new(absent: Option<Arc<Inventory>>) -> Self {
        Self { absent, ..Self::default() }
    }

    /// `name` is its path in the project, if it lies there.
    pub fn read<T>(
        &mut self,
        name: &str,
        file: &Path,
        parse: impl FnOnce(&str) -> Result<T, ConfigError>,
    ) -> Result<T> {
        self.stamps.push((file.to_owned(), stamp(file)));
        let text = match self.earlier(name).filter(|_| file.symlink_metadata().is_err()) {
            Some(text) => text,
            None => read(file, |text| Ok(text.to_owned()))?,
        };
        let parsed = parse_text(file, &text, parse);
        self.texts.push((name.to_owned(), text));
        parsed
    }

    pub fn read_if_present<T>(
        &mut self,
        name: &str,
        file: &Path,
        parse: impl FnOnce(&str) -> Result<T, ConfigError>,
    ) -> Result<Option<T>> {
        if file.symlink_metadata().is_ok() || self.earlier(name).is_some() {
            return self.read(name, file, parse).map(Some);
        }
        self.stamps.push((file.to_owned(), None));
        Ok(None)
    }

    fn earlier(&self, name: &str) -> Option<String> {
        self.absent.as_ref()?.text(name)
    }

    /// False if the checkout is whole.
    pub fn differs_from_inventory(&self, name: &str) -> bool {
        let own = self.texts.iter().find(|(own, _)| own == name).map(|(_, text)| text);
        self.absent.is_some() && own != self.earlier(name).as_ref()
    }

    pub fn note_in(&self, inventory: &mut InventoryPages) {
        self.texts.iter().for_each(|(name, text)| inventory.note_text(name, text));
    }

    pub fn check_unchanged(&self) -> Result<()> {
        match self.stamps.iter().find(|(file, seen)| stamp(file) != *seen) {
            Some((file, _)) => {
                Err(Failure::bad_input(format_args!("{} changed during the scan", file.display()))
                    .hint("run the command again once the checkout stands still"))
            }
            None => Ok(()),
        }
    }
}
