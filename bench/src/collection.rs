//! `gc` on a large store, and the longest that a running build waits for it.

use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;

use crate::cluster::{json, sql};
use crate::farm::LocalFarm;
use crate::measure::timed;
use crate::report::{Row, Unit};
use crate::setup::Setup;

const BUILDS: usize = 100;

/// Takes the lock that every report of a worker needs, again and again.
const PROBE: &str = "DO $$ DECLARE began timestamptz; longest interval = '0'; BEGIN
    WHILE NOT EXISTS (SELECT FROM probe_end) LOOP
        began = clock_timestamp();
        PERFORM pg_advisory_lock(2, 1), pg_advisory_unlock(2, 1);
        longest = greatest(longest, clock_timestamp() - began);
        PERFORM pg_sleep(0.01);
        COMMIT;
    END LOOP;
    INSERT INTO probe VALUES (extract(epoch FROM longest));
END $$";

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let (objects, farm) =
        (setup.scaled(1_000_000).next_multiple_of(BUILDS), LocalFarm::start(setup)?);
    eprintln!("writing {objects} objects");
    let url = &farm.endpoint.database_url;
    sql(url, &history(objects))?;
    let folder = farm.product.home().join("farm/store/projects/1/outputs");
    fs_err::create_dir_all(&folder)?;
    (1..=objects)
        .into_par_iter()
        .try_for_each(|it| fs_err::write(folder.join(it.to_string()), ""))?;

    let cost = std::thread::scope(|scope| {
        let probing = scope.spawn(|| sql(url, PROBE));
        let collected = timed(|| json(farm.product.command("gc").args(["--keep", "1d"])));
        sql(url, "INSERT INTO probe_end DEFAULT VALUES")?;
        probing.join().map_err(|_| anyhow!("the probe panicked"))??;
        collected.map(|(_, cost)| cost)
    })?;
    ensure!(fs_err::read_dir(folder)?.count() == objects / 2, "gc did not leave half the objects");
    let work =
        format!("`gc` of {objects} objects, half of them with their records (written by SQL)");
    Ok(vec![
        Row::new(work, Unit::Seconds, cost.wall),
        Row::new(
            "its longest hold on a running build",
            Unit::Seconds,
            sql(url, "TABLE probe")?.parse()?,
        )
        .at_most(1.0),
        Row::new("the farm's peak memory for it", Unit::Bytes, farm.peak_memory()?),
    ])
}

/// Builds that share no bundle. The older half is past every age limit.
fn history(objects: usize) -> String {
    let each = objects / BUILDS;
    format!(
        "CREATE TABLE probe (seconds float8); CREATE TABLE probe_end ();
         INSERT INTO projects (name) VALUES ('game');
         INSERT INTO builds (project_id, platform, rules_digest, partial, priority, notes, state, history, finished_at)
         SELECT 1, 'default', '', false, 0, '{{}}', 'succeeded', 'recorded', now() - (2 * n <= {BUILDS})::int * interval '2 years'
         FROM generate_series(1, {BUILDS}) n;
         INSERT INTO actions (project_id, run_id, cost, bundles, key, tools, body)
         SELECT 1, n, 1, 1, sha256(int4send(n)), '{{}}', '' FROM generate_series(1, {objects}) n;
         INSERT INTO runs (id, action_id, started_at, kind, worker) SELECT id, id, now(), 'build', 'one' FROM actions;
         INSERT INTO outputs (run_id, project_id, size, slot, file, digest, md5, object)
         SELECT id, 1, 1, 0, '', key, '', 'projects/1/outputs/' || id FROM actions;
         INSERT INTO build_rows (build_id, layout_id, action_id, run_id, position, slot, level, blockers, cached, verify, state, dependants)
         SELECT (id - 1) / {each} + 1, 1, id, id, id % {each}, 0, 0, 0, false, false, 'built', '{{}}' FROM actions;
         ANALYZE"
    )
}
