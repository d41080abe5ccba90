//! One move of a pointer: what the farm knows goes to the gate, and the outcome back to the farm.

use std::time::{Duration, Instant};

use bundlefarm_model::BuildId;
use bundlefarm_proto::v1;
use bundlefarm_release::Track;
use bundlefarm_release::gate::Check;
use bundlefarm_release::publish::{Draft, PublishError, Published, Publisher, SiteOnly, Supplier};
use tokio::task::block_in_place;

use super::supplier::FarmSupplier;
use super::{Destination, record, summary};
use crate::client::Client;
use crate::failure::Result;
use crate::home::Home;
use crate::output;
use crate::progress::Progress;

pub struct Job<'a> {
    pub track: Track,
    pub draft: Draft,
    pub farm: Option<Client>,
    /// Whether the draft's build is known to be this farm's.
    pub own_build: bool,
    pub progress: &'a Progress,
}

/// What the farm said beside the draft's faults.
#[derive(Default)]
struct Inquiry {
    build: Option<BuildId>,
    remarks: Vec<String>,
    time: Duration,
}

impl Job<'_> {
    pub async fn run(mut self, destination: &Destination, json: bool) -> Result<()> {
        let (site, dry_run) = (&destination.site.name, destination.args.dry_run);
        self.draft.allowed.extend(destination.args.allow_stale_site.then_some(Check::StaleSite));
        if let Some(farm) = &self.farm
            && !dry_run
        {
            record::begin(farm, &self.place(site), &self.draft, self.own_build).await?;
        }
        let mut inquiry = self.inquire(site).await?;

        let scratch = Home::find()?.scratch_folder()?;
        let publisher = Publisher { scratch: scratch.path().to_owned(), ..destination.publisher() };
        let mut outcome = self.publish(&publisher, site, inquiry.build);
        if let (Err(PublishError::Refused(refusal)), Some(farm), Some(build)) =
            (&outcome, &mut self.farm, inquiry.build)
            && refusal.awaits_verification()
        {
            farm.verify_release(build, self.progress).await?;
            let again = self.inquire(site).await?;
            inquiry = Inquiry { time: inquiry.time + again.time, ..again };
            outcome = self.publish(&publisher, site, inquiry.build);
        }
        self.progress.clear();
        let mut published = outcome?;
        published.gate_time += inquiry.time;

        for doubt in published.allowed.iter().map(|fault| &fault.detail).chain(&inquiry.remarks) {
            output::remark(format_args!("warning: {doubt}"));
        }
        // An exit code that invites a retry would turn one rollback into two.
        if !dry_run && let Err(failure) = self.record(&publisher, site).await {
            output::remark(format_args!(
                "warning: the release is live, but the farm will learn of it only with the next one: {failure}"
            ));
        }
        summary::Summary { site, track: &self.track, published: &published, dry_run }.print(json)
    }

    fn place(&self, site: &str) -> v1::Track {
        record::place(&self.draft.project, site, &self.track)
    }

    /// The farm's word on a build of its own is newer than the site's, and takes its place.
    async fn inquire(&mut self, site: &str) -> Result<Inquiry> {
        let (Some(farm), started) = (&self.farm, Instant::now()) else {
            return Ok(Inquiry::default());
        };
        self.draft.record = record::read(farm, &self.draft.project, site).await?;
        // A site that has lost the track has also lost the letter case that players use for it.
        let recorded = self.draft.record.tracks.iter().map(|(track, _)| track.clone());
        self.track = self.track.clone().spelt_as_in(&Vec::from_iter(recorded));
        let build = match self.draft.restores {
            Some(_) => None,
            None if self.own_build => self.draft.build,
            None => {
                let content = self.draft.manifest.content()?;
                farm.find_build(&self.place(site), content, self.draft.build).await?
            }
        };
        let mut remarks = Vec::new();
        if let Some(build) = build {
            let assessment = farm.assess(build).await?;
            (self.draft.faults, remarks) = (assessment.faults, assessment.remarks);
            self.draft.manifest.grouping =
                self.draft.manifest.grouping.take().or(assessment.grouping);
        }
        Ok(Inquiry { build, remarks, time: started.elapsed() })
    }

    fn publish(
        &self,
        publisher: &Publisher,
        site: &str,
        build: Option<BuildId>,
    ) -> Result<Published, PublishError> {
        let supplier: Box<dyn Supplier> = match &self.farm {
            Some(farm) => Box::new(FarmSupplier::new(farm, self, self.place(site), build)),
            None => Box::new(SiteOnly),
        };
        self.progress.step("publishing");
        block_in_place(|| publisher.publish(&self.track, &self.draft, &*supplier))
    }

    async fn record(&self, publisher: &Publisher<'_>, site: &str) -> Result<()> {
        let Some(farm) = &self.farm else { return Ok(()) };
        let history = block_in_place(|| publisher.history(&self.track))?;
        record::finish(farm, self.place(site), &history.map(|it| it.releases).unwrap_or_default())
            .await
    }
}
