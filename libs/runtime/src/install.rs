//! From wanted files to a commit.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use bundlefarm_model::{AssetPath, Digest};
use bundlefarm_release::parallel::{self, lock};
use bundlefarm_release::{ReleaseFile, Routes, layout};

use crate::event::Watch;
use crate::inventory::Inventory;
use crate::journal::{self, Journal};
use crate::local::Local;
use crate::stage::Stager;
use crate::state::{Known, State};
use crate::{Client, Error, Event};

/// Allows for the journal, and for each file's last block.
const SPACE_PER_FILE: u64 = 8 << 10;

pub(crate) struct Survey {
    pub installed: Inventory,
    pub shipped: Inventory,
}

impl Survey {
    pub fn locate(&self, file: &ReleaseFile) -> Option<PathBuf> {
        self.installed.locate(file).or_else(|| self.shipped.locate(file))
    }
}

/// Files that are not on the device, by content.
pub(crate) struct Missing<'a> {
    by_content: BTreeMap<Digest, Vec<&'a ReleaseFile>>,
    stager: Stager<'a>,
}

impl<'a> Missing<'a> {
    pub fn files(&self) -> impl Iterator<Item = &'a ReleaseFile> {
        self.by_content.values().flatten().copied()
    }

    pub fn download_size(&self) -> u64 {
        self.by_content.values().map(|twins| self.stager.download_size(&twins[0].payload)).sum()
    }

    /// `downloads` is how many run at once.
    pub fn space(&self, downloads: usize) -> u64 {
        let (mut lasting, mut passing) = (0, Vec::new());
        for twins in self.by_content.values() {
            let (payload, copies) = (&twins[0].payload, twins.len() as u64);
            let (stays, freed) = self.stager.space(payload);
            lasting += stays + payload.size * (copies - 1) + SPACE_PER_FILE * copies;
            passing.push(freed);
        }
        passing.sort_unstable();
        lasting + passing.iter().rev().take(downloads).sum::<u64>()
    }

    /// Returns the moves that would install the files.
    fn stage(&self, downloads: usize) -> Result<Vec<(String, AssetPath)>, Error> {
        let stager = &self.stager;
        let contents = self.by_content.values();
        let mut work: Vec<_> =
            contents.map(|twins| (twins, stager.download_size(&twins[0].payload))).collect();
        work.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
        stager
            .watch
            .count(|counts| counts.total += work.iter().map(|(_, bytes)| bytes).sum::<u64>());
        let moves = parallel::map(&work, downloads, |&(twins, bytes)| {
            let payload = &twins[0].payload;
            stager.stage(payload, layout::file_of(payload), twins[0].path.as_str(), Some(bytes))?;
            let mut moves = vec![(payload.blake3.to_string(), twins[0].path.clone())];
            for (index, twin) in twins.iter().enumerate().skip(1) {
                let name = format!("{}.{index}", payload.blake3);
                stager.copy(
                    payload,
                    &Local::file(stager.staged(payload)),
                    &stager.folder.staged.join(&name),
                )?;
                moves.push((name, twin.path.clone()));
            }
            Ok::<_, Error>(moves)
        })?;
        Ok(moves.concat())
    }
}

impl Client {
    /// Looks for `wanted` in the install and in the app, and for `others` in the install.
    pub(crate) fn survey(
        &self,
        routes: &Routes,
        wanted: &[&ReleaseFile],
        others: &[AssetPath],
        rehash: bool,
        watch: &Watch,
    ) -> Result<Survey, Error> {
        let take = |root, paths: HashSet<&AssetPath>, in_app: bool| {
            let state = lock(&self.state);
            let known = if in_app { &state.shipped } else { &state.files };
            let recall = |path| (path, known.get::<AssetPath>(path).copied().filter(|_| !rehash));
            let paths: Vec<_> = paths.into_iter().map(recall).collect();
            drop(state);
            Inventory::take(root, &paths, watch)
        };
        let paths = wanted.iter().map(|file| &file.path).chain(others).collect();
        let installed = take(&self.folder.root, paths, false)?;
        let lacking: Vec<_> =
            wanted.iter().filter(|file| installed.locate(file).is_none()).collect();
        let Some(app) = &self.config.shipped else {
            return Ok(Survey { installed, shipped: Inventory::default() });
        };
        // Under another name, the app may hold a wanted file or the base of its delta.
        let useful: HashSet<Digest> = (lacking.iter().map(|file| &file.payload))
            .flat_map(|it| routes.hops(it).filter_map(|hop| hop.patch.base).chain([it.blake3]))
            .collect();
        let listed = self.shipped.iter().flat_map(|manifest| manifest.files());
        let renamed = listed.filter(|file| useful.contains(&file.payload.blake3));
        let paths = lacking.iter().map(|file| &file.path).chain(renamed.map(|file| &file.path));
        let shipped = match self.config.package.as_deref() {
            Some(package) => {
                Inventory::of_package(app, package, self.shipped.as_deref(), &paths.collect())
            }
            None => take(app, paths.collect(), true)?,
        };
        Ok(Survey { shipped, installed })
    }

    pub(crate) fn missing<'a>(
        &'a self,
        routes: &'a Routes,
        wanted: &[&'a ReleaseFile],
        survey: &Survey,
        watch: &'a Watch,
    ) -> Missing<'a> {
        let mut by_content: BTreeMap<Digest, Vec<_>> = BTreeMap::new();
        for &file in wanted.iter().filter(|file| survey.locate(file).is_none()) {
            by_content.entry(file.payload.blake3).or_default().push(file);
        }
        let mut local = survey.shipped.contents(self.config.package.as_deref());
        local.extend(survey.installed.contents(None));
        Missing { by_content, stager: self.stager(routes, local, watch) }
    }

    pub(crate) fn stager<'a>(
        &'a self,
        routes: &'a Routes,
        local: HashMap<Digest, Local<'a>>,
        watch: &'a Watch,
    ) -> Stager<'a> {
        Stager { folder: &self.folder, mirrors: &self.mirrors, routes, local, watch }
    }

    /// Stages what is missing, and returns the moves that would install it.
    pub(crate) fn prepare(
        &self,
        missing: &Missing,
        removals: &[AssetPath],
    ) -> Result<Vec<(String, AssetPath)>, Error> {
        let folder = &self.folder;
        let removed = removals.iter().map(|path| folder.file(path)).collect();
        let check_ways = || {
            missing.files().try_for_each(|file| journal::check_way(folder, &file.path, &removed))
        };
        check_ways()?;
        self.check_space(missing.space(self.config.parallel))?;
        let moves = missing.stage(self.config.parallel)?;
        missing.stager.watch.check()?;
        // The downloads may have taken hours.
        check_ways()?;
        Ok(moves)
    }

    /// Stages what is missing and commits it, with `removals` and whatever `amend` changes.
    pub(crate) fn install(
        &self,
        wanted: &[&ReleaseFile],
        survey: &Survey,
        missing: &Missing,
        removals: Vec<AssetPath>,
        amend: impl FnOnce(&mut State),
    ) -> Result<(), Error> {
        let (folder, watch) = (&self.folder, missing.stager.watch);
        let moves = self.prepare(missing, &removals)?;
        let mut state = lock(&self.state);
        folder.fold_additions(&state)?;
        let mut journal = Journal { state: state.clone(), removals, moves, ..Journal::default() };
        let next = &mut journal.state;
        // Where letter case is ignored, the file found under a new name may be ours under its old.
        let retired: HashSet<_> =
            journal.removals.iter().map(|it| it.as_str().to_lowercase()).collect();
        next.shipped.extend(survey.shipped.files.clone());
        for path in &journal.removals {
            next.files.remove(path);
        }
        for file in wanted {
            let found = survey.installed.files.get(&file.path);
            if survey.installed.locate(file).is_some() {
                next.files.extend(found.map(|known| (file.path.clone(), *known)));
            } else if survey.locate(file).is_none() {
                let known = Known { blake3: file.payload.blake3, stamp: None };
                let ours = next.files.insert(file.path.clone(), known).is_some()
                    || retired.contains(&file.path.as_str().to_lowercase());
                if let Some(found) = found.filter(|_| !ours) {
                    journal
                        .displaced
                        .push((file.path.clone(), journal::aside_name(&file.path, found)));
                }
            }
        }
        amend(next);

        let displaced = journal.displaced.clone();
        if !journal.moves.is_empty() || !journal.removals.is_empty() {
            *state = journal.commit(folder)?;
        } else if journal.state != *state {
            folder.write(&folder.state_file(), &journal.state)?;
            *state = journal.state;
        }
        drop(state);
        for (path, name) in &displaced {
            watch.tell(Event::MovedAside {
                file: path.as_str(),
                to: &journal::aside(folder).join(name),
            });
        }
        Ok(())
    }

    fn check_space(&self, bytes: u64) -> Result<(), Error> {
        let needed = bytes.saturating_add(self.config.keep_free);
        match fs4::available_space(&self.folder.own) {
            Ok(available) if bytes > 0 && available < needed => {
                Err(Error::NoSpace { folder: self.folder.root.clone(), needed, available })
            }
            // Where the system cannot say, a write that fails does no harm either.
            _ => Ok(()),
        }
    }
}
