use bundlefarm_proto::v1;

use crate::domain::builds::{Build, Bundle, Catalog, Content, Explanation, File};

impl From<Build> for v1::Build {
    fn from(build: Build) -> Self {
        Self {
            id: build.id.to_string(),
            project: build.project.to_string(),
            platform: build.platform.to_string(),
            state: build.state.to_string(),
            created_at: build.created_at,
            seconds: build.seconds,
            partial: build.partial,
            revision: build.revision,
            branch: build.branch,
            imported: build.imported,
            priority: build.priority,
            bundles: build.bundles,
            built: build.built,
            cached: build.cached,
            failed: build.failed,
            to_build: build.to_build,
            to_verify: build.to_verify,
            levels: build.levels,
            level: build.level,
            size: build.size,
            sources_lost: build.sources_lost,
            notes: build.notes,
            stalls: build.troubles.stalls,
            awaits_sick_workers: build.troubles.awaits_sick_workers,
            missing_bundles: build.troubles.missing_bundles,
            lost_bundles: build.troubles.lost_bundles,
            catalog: build.catalog.map(Into::into),
        }
    }
}

impl From<Catalog> for v1::Bundle {
    fn from(Catalog { state, cached, verdict, built_by, verified_by, error }: Catalog) -> Self {
        let (name, state, verdict) = ("catalog".to_owned(), state.to_string(), verdict.to_string());
        Self { name, state, cached, verdict, built_by, verified_by, error, ..Self::default() }
    }
}

impl From<Bundle> for v1::Bundle {
    fn from(bundle: Bundle) -> Self {
        Self {
            name: bundle.name,
            file: bundle.file,
            level: bundle.level,
            cached: bundle.cached,
            built_by: bundle.built_by,
            verified_by: bundle.verified_by,
            warm_match: bundle.warm_match,
            error: bundle.error,
            building: bundle.building,
            reason: bundle.reason,
            dependencies: bundle.dependencies,
            assets: bundle.assets,
            delivery: bundle.delivery.to_string(),
            state: bundle.state.to_string(),
            verdict: bundle.verdict.to_string(),
            chunk: bundle.chunk.0,
            content: bundle.content.map(Into::into),
            addresses: bundle.addresses.into_iter().map(Into::into).collect(),
            guard: bundle.offer.guard.map(|guard| guard.to_string()),
            variant: bundle.offer.variant.map(|variant| variant.to_string()),
            fallback: bundle.offer.fallback,
            parts: bundle.parts.into_iter().map(Into::into).collect(),
            explanation: bundle.explanation.map(Into::into),
        }
    }
}

impl From<Content> for v1::Content {
    fn from(Content { digest, md5, size, crc }: Content) -> Self {
        Self { digest: digest.0.into(), md5: md5.0.into(), size, crc, file_crc: None }
    }
}

impl From<File> for v1::File {
    fn from(File { path, content }: File) -> Self {
        Self { path, content: Some(content.into()) }
    }
}

impl From<Explanation> for v1::Explanation {
    fn from(Explanation { variation, finding, diff }: Explanation) -> Self {
        Self { variation, finding, diff }
    }
}
