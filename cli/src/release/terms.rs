//! The flags that say who gets a new release, and what it tells them.

use std::path::PathBuf;

use bundlefarm_release::publish::{Audience, Draft};
use bundlefarm_release::{AppVersion, Notes, Share};

use crate::failure::{Failure, Result};
use crate::project::read_piped;

#[derive(Debug, clap::Args)]
pub struct TermsArgs {
    /// Older apps are told to update first; 0 lifts it [default: the one in force or, if it is
    /// higher, that of a promoted release]
    #[arg(long, value_name = "VERSION")]
    min_app_version: Option<AppVersion>,
    /// Give it to this share of the players, for `rollout` to widen or halt
    #[arg(long, value_name = "PERCENT", conflicts_with = "stage")]
    rollout: Option<Share>,
    /// Upload everything and move no pointer, for `promote --staged` to make it live
    #[arg(long)]
    stage: bool,
    /// Let games download the staged release ahead. Anyone can then read its content
    #[arg(long, requires = "stage")]
    prefetch: bool,
    /// Release notes, which are signed and reach the game
    #[arg(long, value_name = "TEXT", conflicts_with = "notes_file", allow_hyphen_values = true)]
    notes: Option<String>,
    /// The same, from a text file of up to 8 KiB
    #[arg(long, value_name = "FILE")]
    notes_file: Option<PathBuf>,
}

pub struct Terms {
    min_app_version: Option<AppVersion>,
    audience: Audience,
    notes: Option<Notes>,
}

impl TermsArgs {
    pub fn read(self) -> Result<Terms> {
        let notes = match &self.notes_file {
            Some(file) => notes(&read_piped(file, |text| Ok(text.to_owned()))?)
                .map_err(|failure| failure.about(file.display()))?,
            None => notes(&self.notes.unwrap_or_default().replace("\r\n", "\n"))?,
        };
        let audience = match self.rollout {
            Some(share) => Audience::Share(share),
            None if self.stage => Audience::Staged { prefetch: self.prefetch },
            None => Audience::All,
        };
        Ok(Terms { min_app_version: self.min_app_version, audience, notes })
    }
}

/// Empty ones are none, since that is what an unset CI variable gives.
fn notes(text: &str) -> Result<Option<Notes>, Failure> {
    Ok(Some(text.trim()).filter(|text| !text.is_empty()).map(str::parse).transpose()?)
}

impl Terms {
    /// What no flag gives stays as the draft has it.
    pub fn apply(&self, draft: Draft) -> Draft {
        Draft {
            audience: self.audience,
            min_app_version: self.min_app_version.clone().or(draft.min_app_version),
            notes: self.notes.clone().or(draft.notes),
            ..draft
        }
    }
}
