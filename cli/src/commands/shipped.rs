use bundlefarm_model::Platform;
use bundlefarm_release::publish::{History, PublishError, Shipped};
use bundlefarm_release::{Channel, Release, Version};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::Global;
use crate::failure::{Exit, Result};
use crate::output;
use crate::release::{LineArgs, NamedSite, SiteArgs, TrackChoice};

/// Mark a release as being inside an app, so that later ones get deltas from it, or list the marks
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    site: SiteArgs,
    /// The channel that has the release [default: list the marks]
    #[arg(long)]
    channel: Option<Channel>,
    /// The platform [default: the channel's only one]
    #[arg(long, requires = "channel")]
    platform: Option<Platform>,
    #[command(flatten)]
    line: LineArgs,
    /// The release, by its release number [default: the live one]
    #[arg(long, value_name = "NUMBER", requires = "channel", conflicts_with = "version")]
    release: Option<u64>,
    /// The release, by its version
    #[arg(long, requires = "channel")]
    version: Option<Version>,
    /// Take the mark away, once no store has that app
    #[arg(long, requires = "channel")]
    remove: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let settings = self.site.settings()?;
        let (site, line) = (self.site.open(&settings)?, self.line.or_that_of(&settings)?);
        block_in_place(|| match &self.channel {
            Some(channel) => {
                let (line, platforms) = (line.as_ref(), self.platform.as_slice());
                self.change(&site, &TrackChoice { channel, line, platforms }, global.json)
            }
            None => list(&Shipped::all(&*site)?, global.json),
        })?;
        Ok(Exit::Done)
    }

    fn change(&self, site: &NamedSite, choice: &TrackChoice, json: bool) -> Result<()> {
        let mark = self.mark(site, choice)?;
        let changed = if self.remove { mark.remove(&**site)? } else { mark.add(&**site)? };
        if json {
            let mut report = described(&mark);
            (report["shipped"], report["changed"]) = (json!(!self.remove), json!(changed));
            return output::print_json(&report);
        }
        let state = match (self.remove, changed) {
            (false, true) => "is marked as shipped. Each track's next release gets deltas from it",
            (false, false) => "was already marked as shipped",
            (true, true) => "is no longer marked as shipped",
            (true, false) => "was not marked as shipped",
        };
        let Shipped { track, release: Release { sequence, version, .. }, .. } = &mark;
        output::print(|out| {
            writeln!(out, "Release {sequence} (version {version}) of {track} {state}")
        })
    }

    fn mark(&self, site: &NamedSite, choice: &TrackChoice) -> Result<Shipped> {
        // A mark outlives its track, and must still be removable then.
        let marks = if self.remove { Shipped::all(&**site)? } else { Vec::new() };
        let mut tracks = History::tracks(&**site)?;
        tracks.extend(marks.iter().map(|mark| mark.track.clone()));
        tracks.sort();
        tracks.dedup();
        let track = choice.named(&tracks, &format!("{} holds", site.name))?.remove(0);
        let is_chosen = |release: &Release| {
            self.release == Some(release.sequence)
                || self.version.as_ref() == Some(&release.version)
        };
        if let Some(mark) = marks.into_iter().find(|it| it.track == track && is_chosen(&it.release))
        {
            return Ok(mark);
        }
        let history = History::read(&**site, &track, None)?;
        let history = history.ok_or_else(|| PublishError::NoReleases(track.clone()))?;
        let wanted = self.release.map(|it| it.to_string());
        let release = match wanted.or(self.version.as_ref().map(Version::to_string)) {
            Some(wanted) => history.find(wanted, is_chosen)?,
            None => history.live(),
        };
        Ok(Shipped { project: history.pointer.project.clone(), track, release: release.clone() })
    }
}

fn described(Shipped { project, track, release }: &Shipped) -> Value {
    json!({
        "project": project,
        "channel": track.channel,
        "platform": track.platform,
        "line": track.line,
        "sequence": release.sequence,
        "version": release.version,
    })
}

fn list(marks: &[Shipped], json: bool) -> Result<()> {
    if json {
        return output::print_json(
            &json!({ "marks": Vec::from_iter(marks.iter().map(described)) }),
        );
    }
    if marks.is_empty() {
        output::remark("No release is marked as shipped. Give --channel to mark one.");
        return Ok(());
    }
    let row = |Shipped { project, track, release }: &Shipped| {
        let (sequence, version) = (release.sequence.to_string(), release.version.to_string());
        vec![project.to_string(), track.to_string(), sequence, version]
    };
    let rows = Vec::from_iter(marks.iter().map(row));
    output::print(|out| {
        output::write_table(out, &["project", "track", "release", "version"], &rows)
    })
}
