//! Has the farm cook assets, whose results the submission itself then packs.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use bundlefarm_model::{AssetPath, BuildId, Cooked, Cooks, Digest, FileRole, SourceFile};
use bundlefarm_proto::{required, v1};
use serde::Serialize;

use super::fetch::Wanted;
use super::hash_step::early_options;
use super::{Client, Submission};
use crate::failure::{Exit, Failure, Result};
use crate::progress::Progress;

/// The build that the cooks were.
#[derive(Clone, Serialize)]
pub struct CookStep {
    pub id: String,
    pub cooked: u32,
    pub cached: u32,
}

impl Client {
    /// Gives the submission its cooked assets. `None` if it has none. `judge` may refuse them.
    pub async fn run_cooks(
        &mut self,
        submission: &mut Submission,
        options: &v1::BuildOptions,
        progress: &Progress,
        queued: &mut Option<BuildId>,
        judge: fn(&v1::Build, &[v1::Bundle]) -> Result<()>,
    ) -> Result<Option<CookStep>> {
        if !bundlefarm_plan::has_cooks(&submission.scan.graph, &submission.rules)? {
            return Ok(None);
        }
        let mut options = early_options(options, bundlefarm_model::VerifyMode::for_cooks)?;
        submission.change_rules(|rules| rules.cooks = Cooks::Wanted)?;
        // If the store turns out to have lost something, once more with every source.
        let (id, build) = loop {
            let (id, _) = self.submit(submission, options.clone(), progress).await?;
            *queued = Some(id);
            let build = self.wait(id, progress).await?;
            if !build.sources_lost || std::mem::replace(&mut options.resend_sources, true) {
                break (id, build);
            }
        };
        let cooks = self.bundles(id, false).await?;
        judge(&build, &cooks)?;
        let result = |cook: &v1::Bundle| {
            let content = required(cook.content.as_ref(), "content")?;
            let digest = content.digest.as_slice().try_into()?;
            Ok((cook.name.parse()?, Cooked { digest, size: content.size }))
        };
        let results = cooks.iter().map(result).collect::<Result<BTreeMap<_, _>>>()?;
        submission.change_rules(|rules| rules.cooks = Cooks::Known(results))?;
        Ok(Some(CookStep { id: build.id, cooked: build.built, cached: build.cached }))
    }

    /// Those of `digests` that are cooked files, with their paths in `folder`.
    pub(super) async fn fetch_cooked(
        &self,
        project: &str,
        cooks: &Cooks,
        digests: &[Digest],
        folder: &Path,
        progress: &Progress,
    ) -> Result<Vec<SourceFile>> {
        let Cooks::Known(cooks) = cooks else { return Ok(Vec::new()) };
        let by_digest: HashMap<_, _> = cooks.iter().map(|it| (it.1.digest, it)).collect();
        let cooks = Vec::from_iter(digests.iter().filter_map(|digest| by_digest.get(digest)));
        let wanted = Vec::from_iter(cooks.iter().map(|&&(_, &Cooked { digest, size })| Wanted {
            digest,
            size,
            file: folder.join(digest.to_string()),
        }));
        let file = |&Wanted { digest, size, .. }: &Wanted| {
            let path = AssetPath::new(&digest.to_string())?;
            Ok(SourceFile { path, role: FileRole::Payload, digest, size, lfs_pointer: false })
        };
        match self.fetch_all(project, &wanted, progress).await? {
            None => wanted.iter().map(file).collect(),
            Some(lost) => {
                let message = format_args!("the store has lost the cook of {}", cooks[lost].0);
                Err(Failure::new(Exit::Unreachable, message).hint("build again"))
            }
        }
    }
}
