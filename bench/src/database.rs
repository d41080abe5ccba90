//! The farm's use of Postgres, against Postgres alone.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::cluster::{Cluster, await_history, sql};
use crate::generate::write_prefabs;
use crate::measure::{Samples, output, timed};
use crate::report::{Row, Unit};
use crate::setup::Setup;

const BATCH: usize = 32;
const CLAIM_AND_COMPLETE: &str = "\
WITH taken AS (
    UPDATE jobs SET state = 'running' WHERE id = ANY(ARRAY(
        SELECT id FROM jobs WHERE state = 'ready' ORDER BY id LIMIT 32 FOR UPDATE SKIP LOCKED))
    RETURNING id)
SELECT coalesce(array_agg(id), '{}') AS ids FROM taken \\gset
UPDATE jobs SET state = 'done' WHERE id = ANY(':ids');
";

/// The whole submission is timed, from a warm scan to the queued build.
pub fn edges(setup: &Setup) -> Result<Vec<Row>> {
    eprintln!("loading edges");
    let (project, count) = (setup.folder()?, setup.scaled(20_000).max(2000));
    let uses = |number: usize| (1..=50).map(|nth| (number + nth * 37) % count).collect();
    write_prefabs(project.path(), count, uses, false, "")?;
    std::thread::sleep(bundlefarm_scan::SETTLING_TIME);
    let runs = Samples::take(setup.runs, || {
        let (cluster, folder) = (Cluster::start(setup)?, setup.folder()?);
        output(cluster.command("scan").arg(project.path()))?;
        let (_, farm) = timed(|| cluster.submit(project.path()))?;
        let (url, file) = (&cluster.database_url, folder.path().join("edges"));
        ensure!(
            sql(url, "SELECT sum(cardinality(to_path_ids)) FROM edge_lists")?
                == (50 * count).to_string(),
            "edges are missing"
        );
        sql(
            url,
            &format!(
                "\\copy (SELECT from_path_id, unnest(to_path_ids), kind FROM edge_lists) TO '{}'",
                file.display()
            ),
        )?;
        sql(
            url,
            "CREATE TABLE peer (a bigint, b bigint, kind edge_kind, PRIMARY KEY (a, b, kind))",
        )?;
        let (_, copy) = timed(|| sql(url, &format!("\\copy peer FROM '{}'", file.display())))?;
        Ok((farm.wall, copy.wall))
    })?;
    let work = format!("first submission of {} edges", 50 * count);
    Ok(vec![
        Row::new(work, Unit::Seconds, runs.median(|run| run.0))
            .against("`COPY` into a keyed table", runs.median(|run| run.1))
            .at_most(2.0),
    ])
}

/// From the start of two workers to the end of a build that was already queued.
pub fn queue(setup: &Setup) -> Result<Vec<Row>> {
    eprintln!("building tiny bundles");
    let (project, count) = (setup.folder()?, setup.scaled(20_000).next_multiple_of(2 * BATCH));
    write_prefabs(project.path(), count, |_| Vec::new(), true, "")?;
    let runs = Samples::take(setup.runs, || {
        let (mut cluster, folder) = (Cluster::start(setup)?, setup.folder()?);
        let build = cluster.submit(project.path())?;
        let ((), farm) = timed(|| {
            cluster.add_workers(setup, 2, |worker| worker)?;
            cluster.wait(&build)
        })?;
        await_history(&cluster.database_url)?;
        let peer = pgbench(&cluster.database_url, count, folder.path())?;
        Ok((farm.wall, peer, timed(|| write_durably(folder.path(), count))?.1.wall))
    })?;
    let farm = runs.median(|run| run.0);
    Ok(vec![
        Row::new(format!("{count} tiny bundles through gRPC"), Unit::Seconds, farm)
            .against("pgbench, claiming and completing 32 at a time", runs.median(|run| run.1))
            .at_most(3.0),
        Row::new(
            "as many files written with fsync, alone",
            Unit::Seconds,
            runs.median(|run| run.2),
        )
        .against("that build", farm),
    ])
}

fn pgbench(url: &str, count: usize, folder: &Path) -> Result<f64> {
    sql(
        url,
        &format!(
            "CREATE TABLE jobs (id bigint PRIMARY KEY, state text NOT NULL);
         CREATE INDEX ON jobs (id) WHERE state = 'ready';
         INSERT INTO jobs SELECT generate_series(1, {count}), 'ready'; ANALYZE jobs"
        ),
    )?;
    let (script, mut pgbench) = (folder.join("script"), Command::new("pgbench"));
    fs_err::write(&script, CLAIM_AND_COMPLETE)?;
    pgbench.args(["--no-vacuum", "--client=2", "--jobs=2", "--file"]).arg(script);
    let (_, cost) = timed(|| output(pgbench.arg(format!("-t{}", count / BATCH / 2)).arg(url)))?;
    ensure!(
        sql(url, "SELECT count(*) FROM jobs WHERE state <> 'done'")? == "0",
        "pgbench left jobs"
    );
    Ok(cost.wall)
}

/// What a file store does for each object.
fn write_durably(folder: &Path, count: usize) -> Result<()> {
    let write = |number: usize| {
        let draft = folder.join(format!("{number}.draft"));
        let mut file = fs_err::File::create(&draft)?;
        file.write_all(&[0; 256])?;
        file.sync_all()?;
        fs_err::rename(draft, folder.join(number.to_string()))?;
        Ok(fs_err::File::open(folder)?.sync_all()?)
    };
    let threads = rayon::ThreadPoolBuilder::new().num_threads(32).build()?;
    threads.install(|| (0..count).into_par_iter().try_for_each(write))
}
