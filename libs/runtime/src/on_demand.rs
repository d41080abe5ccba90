//! Adds one bundle to the installed release. The release stays whole with or without it, so no
//! journal is needed.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::PathBuf;

use bundlefarm_model::{Delivery, Digest};
use bundlefarm_release::durable::create_folders;
use bundlefarm_release::parallel::lock;
use bundlefarm_release::{ReleaseBundle, ReleaseFile, Routes};

use crate::event::Watch;
use crate::install::Survey;
use crate::state::{Known, State};
use crate::{Client, Error, Event, Observer, journal};

impl Client {
    /// Returns where the bundle's files are. It `is_asked` unless it is only another's dependency.
    pub(crate) fn fetch(
        &self,
        bundle: &ReleaseBundle,
        routes: &Routes,
        is_asked: bool,
        observer: &dyn Observer,
    ) -> Result<Vec<PathBuf>, Error> {
        self.restore()?;
        match self.fetch_once(bundle, routes, is_asked, observer) {
            // The folder may have been emptied meanwhile, and restored by another download.
            Err(Error::Io(error)) if error.kind() == ErrorKind::NotFound => {
                self.restore()?;
                self.fetch_once(bundle, routes, is_asked, observer)
            }
            outcome => outcome,
        }
    }

    fn fetch_once(
        &self,
        bundle: &ReleaseBundle,
        routes: &Routes,
        is_asked: bool,
        observer: &dyn Observer,
    ) -> Result<Vec<PathBuf>, Error> {
        let (wanted, watch) = (Vec::from_iter(&bundle.files), Watch::new(observer));
        let _claim = Claim::take(self, wanted.iter().map(|file| file.payload.blake3).collect());
        let survey = self.survey(routes, &wanted, &[], false, &watch)?;
        let missing = self.missing(routes, &wanted, &survey, &watch);
        let moves = self.prepare(&missing, &[])?;

        let mut addition = State::default();
        for file in missing.files() {
            self.clear_place(file, &survey, &watch)?;
            let known = Known { blake3: file.payload.blake3, stamp: None };
            addition.files.insert(file.path.clone(), known);
        }
        if !moves.is_empty() {
            addition.bundles.insert(bundle.name.clone());
        }
        let is_optional = bundle.delivery == Delivery::OnDemand;
        if is_asked && is_optional && !lock(&self.state).asked.contains(&bundle.name) {
            addition.asked.insert(bundle.name.clone());
        }
        if addition != State::default() {
            // Recorded first, so that a kill leaves no file that the client would not know as its own.
            self.folder.add(&mut lock(&self.state), addition.clone())?;
        }
        for (name, path) in &moves {
            let stamp = journal::move_in(&self.folder, name, path)?;
            addition.files.entry(path.clone()).and_modify(|known| known.stamp = stamp);
        }
        self.keep_stamps(addition, &wanted, &survey);
        let place = |file: &&ReleaseFile| {
            survey.locate(file).unwrap_or_else(|| self.folder.file(&file.path))
        };
        Ok(wanted.iter().map(place).collect())
    }

    fn clear_place(&self, file: &ReleaseFile, survey: &Survey, watch: &Watch) -> Result<(), Error> {
        let ours = lock(&self.state).files.contains_key(&file.path);
        if let Some(found) = survey.installed.files.get(&file.path).filter(|_| !ours) {
            let aside = journal::aside(&self.folder);
            create_folders(&aside)?;
            let to = aside.join(journal::aside_name(&file.path, found));
            bundlefarm_system::rename(self.folder.file(&file.path), &to)?;
            watch.tell(Event::MovedAside { file: file.path.as_str(), to: &to });
        }
        Ok(())
    }

    /// Best effort: without them the files are hashed once more.
    fn keep_stamps(&self, mut addition: State, wanted: &[&ReleaseFile], survey: &Survey) {
        let in_place = wanted.iter().filter(|file| survey.installed.locate(file).is_some());
        let found = in_place.filter_map(|file| survey.installed.files.get_key_value(&file.path));
        addition.files.extend(found.map(|(path, known)| (path.clone(), *known)));
        addition.shipped.clone_from(&survey.shipped.files);

        let mut state = lock(&self.state);
        addition.bundles.clear();
        addition.asked.clear();
        addition.files.retain(|path, known| state.files.get(path).is_some_and(|old| old != known));
        addition.shipped.retain(|path, known| state.shipped.get(path) != Some(known));
        if addition != State::default() {
            let _ = self.folder.add(&mut state, addition);
        }
    }
}

/// Keeps two bundles with equal content from writing the same partial.
struct Claim<'a>(&'a Client, Vec<Digest>);

impl<'a> Claim<'a> {
    fn take(client: &'a Client, contents: Vec<Digest>) -> Self {
        let taken = |claimed: &mut HashSet<Digest>| contents.iter().any(|it| claimed.contains(it));
        let waited = client.released.wait_while(lock(&client.claimed), taken);
        waited.unwrap_or_else(|poisoned| poisoned.into_inner()).extend(&contents);
        Self(client, contents)
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        lock(&self.0.claimed).retain(|content| !self.1.contains(content));
        self.0.released.notify_all();
    }
}
