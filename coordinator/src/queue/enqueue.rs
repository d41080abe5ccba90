//! Creating a build: what the cache holds is built at once, and the rest is queued.

use std::collections::{BTreeSet, HashMap};

use bundlefarm_model::{BuildId, BundleState, Digest, Platform, ProjectId, VerifyMode};
use bundlefarm_release::gate::BuildFacts;
use sqlx::PgPool;

use super::change::Change;
use super::is_verified;
use crate::database::{BATCH_ROWS, column, signed, storable};
use crate::error::Result;
use crate::intake::BuilderUse;
use crate::labels::Labels;

pub(crate) struct NewBuild<'a> {
    pub project: ProjectId,
    pub platform: &'a Platform,
    pub snapshot: i64,
    pub rules_digest: Digest,
    pub partial: bool,
    pub priority: i32,
    pub notes: &'a [String],
    pub facts: &'a BuildFacts,
    pub verify: VerifyMode,
    pub labels: Labels,
    pub rows: Vec<NewRow>,
    pub builders: &'a [BuilderUse],
}

pub(crate) struct NewRow {
    pub layout: i64,
    pub action: i64,
    pub slot: i32,
    pub level: i32,
    pub cost: u64,
    /// Positions in the same build.
    pub waits_for: Vec<usize>,
}

/// What a build wants made.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub rows: &'a [NewRow],
    pub builders: &'a [BuilderUse],
    pub verify: VerifyMode,
}

struct Row<'a> {
    new: &'a NewRow,
    position: i32,
    cached_run: Option<i64>,
    verify: bool,
    blockers: i32,
    path_cost: u64,
    dependants: Vec<String>,
}

impl Row<'_> {
    fn state(&self) -> BundleState {
        match (self.cached_run, self.blockers) {
            (Some(_), _) => BundleState::Built,
            (None, 0) => BundleState::Ready,
            (None, _) => BundleState::Waiting,
        }
    }
}

pub(crate) async fn enqueue(pool: &PgPool, build: NewBuild<'_>) -> Result<BuildId> {
    let mut change = Change::begin(pool, build.project).await?;
    if let Some(earlier) = build.labels.repeated(&mut change.db, build.project).await? {
        return Ok(earlier);
    }
    let id: i64 = sqlx::query_scalar(
        "INSERT INTO builds (project_id, platform, snapshot_id, rules_digest, partial, priority, notes, trace, verify_mode, facts)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id",
    )
    .bind(build.project.0)
    .bind(build.platform.as_str())
    .bind(build.snapshot)
    .bind(build.rules_digest.0)
    .bind(build.partial)
    .bind(build.priority)
    .bind(column(build.notes, |note| storable(note)))
    .bind(bundlefarm_proto::current_trace())
    .bind(build.verify.to_string())
    .bind(sqlx::types::Json(build.facts))
    .fetch_one(&mut *change.db)
    .await?;
    build.labels.attach(&mut change.db, BuildId(id)).await?;
    let rows = Rows { rows: &build.rows, builders: build.builders, verify: build.verify };
    add_rows(&mut change, id, rows).await?;
    change.commit().await?;
    Ok(BuildId(id))
}

/// Puts other rows in the place of a running build's.
pub(crate) async fn start_over(
    pool: &PgPool,
    project: ProjectId,
    BuildId(id): BuildId,
    rows: Rows<'_>,
    notes: &[String],
) -> Result<()> {
    let mut change = Change::begin(pool, project).await?;
    let noted = sqlx::query(
        "UPDATE builds SET notes = notes || ARRAY(SELECT note FROM unnest($2::text[]) note WHERE note <> ALL(notes))
         WHERE id = $1 AND state = 'running'",
    );
    let noted = noted.bind(id).bind(column(notes, |note| storable(note)));
    if noted.execute(&mut *change.db).await?.rows_affected() == 0 {
        return Ok(());
    }
    let old = sqlx::query_as(
        "WITH builders AS (DELETE FROM build_builders WHERE build_id = $1)
         DELETE FROM build_rows WHERE build_id = $1 RETURNING action_id, state = 'built' AND NOT cached",
    );
    let old: Vec<(i64, bool)> = old.bind(id).fetch_all(&mut *change.db).await?;
    change.actions.extend(old.iter().map(|row| row.0));
    add_rows(&mut change, id, rows).await?;
    // What it has built itself is no cache hit.
    sqlx::query("UPDATE build_rows SET cached = false WHERE build_id = $1 AND action_id = ANY($2)")
        .bind(id)
        .bind(Vec::from_iter(old.iter().filter(|row| row.1).map(|row| row.0)))
        .execute(&mut *change.db)
        .await?;
    change.commit().await
}

async fn add_rows(change: &mut Change, id: i64, build: Rows<'_>) -> Result<()> {
    for builder in build.builders {
        builder.record(&mut change.db, change.project, id).await?;
    }
    let mut rows = against_cache(change, build).await?;
    if let VerifyMode::Sample(percent) = build.verify {
        sample(&mut rows, percent, BuildId(id));
    }
    for batch in rows.chunks(BATCH_ROWS) {
        sqlx::query(
            "INSERT INTO build_rows (build_id, position, layout_id, action_id, slot, level, run_id, verify, blockers, state, cached, dependants, path_cost)
             SELECT $1, position, layout, action, slot, level, run, verify, blockers, state, run IS NOT NULL, string_to_array(dependants, ',')::int4[], path_cost
             FROM unnest($2::int4[], $3::int8[], $4::int8[], $5::int4[], $6::int4[], $7::int8[], $8::bool[], $9::int4[], $10::text[], $11::text[], $12::int8[])
                 AS new (position, layout, action, slot, level, run, verify, blockers, state, dependants, path_cost)",
        )
        .bind(id)
        .bind(column(batch, |row| row.position))
        .bind(column(batch, |row| row.new.layout))
        .bind(column(batch, |row| row.new.action))
        .bind(column(batch, |row| row.new.slot))
        .bind(column(batch, |row| row.new.level))
        .bind(column(batch, |row| row.cached_run))
        .bind(column(batch, |row| row.verify))
        .bind(column(batch, |row| row.blockers))
        .bind(column(batch, |row| row.state().as_str()))
        .bind(column(batch, |row| row.dependants.join(",")))
        .bind(column(batch, |row| signed(row.path_cost)))
        .execute(&mut *change.db)
        .await?;
    }
    let live = rows.iter().filter(|row| row.cached_run.is_none() || row.verify);
    change.actions.extend(live.map(|row| row.new.action));
    change.builds.insert(id);
    Ok(())
}

/// Each build draws other actions, so that over time all are checked.
fn sample(rows: &mut [Row<'_>], percent: u8, build: BuildId) {
    let lot = |action: i64| Digest::of(&[build.0, action].map(i64::to_le_bytes).concat());
    let lots: BTreeSet<_> = rows.iter().map(|row| lot(row.new.action)).collect();
    let drawn = (lots.len() * usize::from(percent)).div_ceil(100);
    let last = lots.into_iter().take(drawn).next_back();
    rows.iter_mut().for_each(|row| row.verify = Some(lot(row.new.action)) <= last);
}

async fn against_cache<'a>(change: &mut Change, build: Rows<'a>) -> Result<Vec<Row<'a>>> {
    // Asked again under the lock, since a worker may have been revoked during the upload.
    let cached = sqlx::query_as(concat!(
        "SELECT id, run_id, ",
        is_verified!("a.id", "a.run_id", "$2", "$3"),
        " FROM actions a WHERE id = ANY($1) AND run_id IS NOT NULL"
    ));
    let [bases, warm_bases] = BuilderUse::bases(build.builders);
    let cached = cached.bind(column(build.rows, |row| row.action)).bind(bases).bind(warm_bases);
    let cached: Vec<(i64, i64, bool)> = cached.fetch_all(&mut *change.db).await?;
    let cached: HashMap<_, _> =
        cached.into_iter().map(|(action, run, is_verified)| (action, (run, is_verified))).collect();

    let row = |(position, new): (i32, &'a NewRow)| {
        let (cached_run, is_verified) = cached.get(&new.action).copied().unzip();
        let verify = match build.verify {
            VerifyMode::Changed => is_verified != Some(true),
            VerifyMode::All => true,
            VerifyMode::Off | VerifyMode::Sample(_) => false,
        };
        Row {
            new,
            position,
            cached_run,
            verify,
            blockers: 0,
            path_cost: new.cost,
            dependants: Vec::new(),
        }
    };
    let mut rows: Vec<Row> = (0..).zip(build.rows).map(row).collect();
    let mut users_first: Vec<_> = build.rows.iter().enumerate().collect();
    users_first.sort_by_key(|(_, new)| std::cmp::Reverse(new.level));
    for (position, new) in users_first {
        for &dependency in &new.waits_for {
            if rows[position].cached_run.is_none() && rows[dependency].cached_run.is_none() {
                rows[position].blockers += 1;
                rows[dependency].dependants.push(position.to_string());
                let through = rows[position].path_cost.saturating_add(build.rows[dependency].cost);
                rows[dependency].path_cost = rows[dependency].path_cost.max(through);
            }
        }
    }
    Ok(rows)
}
