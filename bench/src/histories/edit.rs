//! The edits that a history is made of.

use std::collections::BTreeMap;

use anyhow::Result;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use super::checkout::Checkout;
use super::project::{Asset, FOLDERS, Kind, Place, Project, Setting};

/// Few enough that names, contents and whole states come back.
const NAMES: u8 = 6;
const LETTERS: u8 = 6;

#[derive(Debug, Clone, Copy)]
pub enum Edit {
    Change,
    /// The file keeps its size and its modification time.
    ChangeInTheSameSecond,
    Rename,
    Move,
    Add,
    Delete,
    Swap,
    Undo,
    Link,
    NewGuid,
    Set(Setting),
}

pub struct Editor {
    project: Project,
    earlier: Vec<Project>,
    /// Every edit is made once before any is made again.
    deck: Vec<Edit>,
    rng: SmallRng,
}

impl Editor {
    /// Two assets in each folder, of which the first uses the next folder's first.
    pub fn new(kind: Kind, seed: u64) -> Self {
        let places = FOLDERS.into_iter().flat_map(|folder| [(folder, 0), (folder, 1)]);
        let asset = |(place, number): (Place, u8)| {
            let guid = 100 + u32::from(number);
            let uses = (place.1 == 0).then_some(guid + 2);
            (place, Asset { guid, letter: char::from(b'a' + number), uses })
        };
        let assets = places.zip(0..).map(asset).collect();
        let project = Project { kind, assets, settings: BTreeMap::new() };
        let rng = SmallRng::seed_from_u64(seed.wrapping_mul(8).wrapping_add(kind as u64));
        Self { project, earlier: Vec::new(), deck: Vec::new(), rng }
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    pub fn edit(&mut self, checkout: &mut Checkout) -> Result<Edit> {
        let (edit, before) = (self.draw(), self.project.clone());
        for (from, to) in self.apply(edit) {
            checkout.rename(&self.project.path(from), &self.project.path(to))?;
        }
        checkout.update(&self.project, matches!(edit, Edit::ChangeInTheSameSecond))?;
        if !matches!(edit, Edit::Undo) {
            self.earlier.push(before);
        }
        Ok(edit)
    }

    fn draw(&mut self) -> Edit {
        use Edit::*;
        if self.deck.is_empty() {
            let kind = self.project.kind;
            self.deck = vec![Change, ChangeInTheSameSecond, Rename, Move, Add, Delete, Swap, Undo];
            self.deck.extend((kind.has_builder() || kind == Kind::Pck).then_some(Link));
            self.deck.extend(kind.has_guids().then_some(NewGuid));
            self.deck.extend(kind.settings().iter().map(|&setting| Set(setting)));
            self.deck.shuffle(&mut self.rng);
        }
        self.deck.pop().unwrap_or(Change)
    }

    /// Returns the renames that it takes on disk.
    fn apply(&mut self, edit: Edit) -> Vec<(Place, Place)> {
        let mut taken = Vec::from_iter(self.project.assets.keys().copied());
        taken.shuffle(&mut self.rng);
        let all = FOLDERS.into_iter().flat_map(|it| (0..NAMES).map(move |name| (it, name)));
        let mut free = Vec::from_iter(all.filter(|place| !taken.contains(place)));
        free.shuffle(&mut self.rng);
        let (one, other) = (taken[0], taken[1]);
        // No folder is left empty, since a group that matches nothing fails a build.
        let has_neighbour = |own: &&Place| taken.iter().any(|it| it.0 == own.0 && it != *own);
        let spare = taken.iter().find(has_neighbour).copied();
        let (assets, guid) = (&mut self.project.assets, self.rng.random_range(1000..u32::MAX));
        let mut renames = Vec::new();
        match edit {
            Edit::Change | Edit::ChangeInTheSameSecond => {
                let step = self.rng.random_range(1..LETTERS);
                let next = |letter: char| char::from(b'a' + (letter as u8 - b'a' + step) % LETTERS);
                assets.entry(one).and_modify(|asset| asset.letter = next(asset.letter));
            }
            Edit::Rename => {
                renames.extend(free.iter().find(|to| to.0 == one.0).map(|&to| (one, to)))
            }
            Edit::Move => renames.extend(
                spare.and_then(|from| Some((from, *free.iter().find(|to| to.0 != from.0)?))),
            ),
            Edit::Swap => {
                let aside = (one.0, NAMES);
                renames = vec![(one, aside), (other, one), (aside, other)];
            }
            Edit::Add => {
                let asset = Asset { guid, letter: assets[&one].letter, uses: None };
                assets.extend(free.first().map(|&place| (place, asset)));
            }
            Edit::Delete => drop(spare.and_then(|place| assets.remove(&place))),
            Edit::Link => {
                let used = assets[&other].guid;
                assets.entry(one).and_modify(|asset| asset.uses = Some(used));
            }
            Edit::NewGuid => drop(assets.entry(one).and_modify(|asset| asset.guid = guid)),
            Edit::Set(setting) => *self.project.settings.entry(setting).or_default() += 1,
            Edit::Undo => {
                let kept = self.earlier.len().saturating_sub(self.rng.random_range(1..=3));
                if let Some(earlier) = self.earlier.drain(kept..).next() {
                    self.project = earlier;
                }
            }
        }
        for (from, to) in &renames {
            let asset = self.project.assets.remove(from);
            self.project.assets.extend(asset.map(|asset| (*to, asset)));
        }
        renames
    }
}
