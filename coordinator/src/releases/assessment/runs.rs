//! What a build's runs and their workers say against it today.

use bundlefarm_model::BuildId;
use bundlefarm_release::gate::{Check, Fault};
use sqlx::{FromRow, PgPool};

use crate::error::Result;
use crate::queue::is_verified;

/// Bundles that share a fault, and the first of them.
#[derive(FromRow)]
struct Alike {
    fault: String,
    bundles: i64,
    name: String,
    worker: Option<String>,
}

pub(super) async fn faults(pool: &PgPool, build: BuildId) -> Result<Vec<Fault>> {
    // The view keeps the verdicts that a build had when a worker was revoked. A release cannot.
    let alike = sqlx::query_as(concat!(
        "WITH judged AS MATERIALIZED (
             SELECT name, verdict, action_id, run_id, built_by, verified_by, ARRAY(
                 SELECT id FROM runs WHERE action_id = j.action_id AND revoked_at IS NOT NULL) AS revoked
             FROM judged_bundles j WHERE build_id = $1),
         faulty AS (
             SELECT verdict AS fault, name, NULL AS worker FROM judged WHERE verdict <> 'reproducible'
             UNION ALL
             SELECT 'revoked-output', name, built_by FROM judged WHERE run_id = ANY(revoked)
             UNION ALL
             SELECT 'revoked-verdict', name, verified_by FROM judged j
             WHERE CASE WHEN verdict = 'reproducible' AND revoked <> '{}' AND run_id <> ALL(revoked) THEN NOT ",
        is_verified!("j.action_id", "j.run_id", "ARRAY(SELECT basis FROM build_builders WHERE build_id = $1)", "'{}'"),
        " END)
         SELECT DISTINCT ON (fault) fault, count(*) OVER (PARTITION BY fault) AS bundles, name, worker
         FROM faulty ORDER BY fault, name",
    ));
    let missing =
        sqlx::query_scalar("SELECT min(name) FROM build_missing_bundles WHERE build_id = $1");
    let (alike, missing): (Vec<Alike>, Option<String>) = tokio::try_join!(
        alike.bind(build.0).fetch_all(pool),
        missing.bind(build.0).fetch_one(pool)
    )?;
    let missing = missing.map(|name| {
        let detail = format!("the build lacks {name}, which another run made from the same inputs");
        Ok(Fault::new(Check::Unstable, detail))
    });
    alike.into_iter().map(Alike::fault).chain(missing).collect()
}

impl Alike {
    fn fault(self) -> Result<Fault> {
        let (check, worker) = (self.fault.parse()?, self.worker.unwrap_or_default());
        let noun = if self.bundles == 1 { "bundle" } else { "bundles" };
        let what = match check {
            Check::RevokedOutput => format!("{noun} that a revoked worker built ({worker})"),
            Check::RevokedVerdict => format!("{noun} that a revoked worker verified ({worker})"),
            verdict => format!("{verdict} {noun}"),
        };
        let Self { bundles, name, .. } = self;
        Ok(Fault::new(check, format_args!("the build has {bundles} {what}, such as {name}")))
    }
}
