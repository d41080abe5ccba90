//! Questions about a long history, against the same about a short one.

use anyhow::Result;

use crate::cluster::sql;
use crate::farm::LocalFarm;
use crate::measure::{alternate, output, timed};
use crate::report::{Row, Unit};
use crate::setup::Setup;

/// Each bundle changes once in this many builds.
const PERIOD: usize = 25;
const QUESTIONS: [&str; 7] = [
    "report sizes --project game",
    "report sizes --project game --bundle 0007",
    "report sizes --project game --chunk 0",
    "report asset 0007 --project game",
    "report changes main",
    "report timing main",
    "builds --branch main --limit 2",
];

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let (builds, bundles) = (setup.scaled(5000).max(3), setup.scaled(2000).max(PERIOD));
    let (long, short) =
        (farm_with(setup, builds, bundles)?, farm_with(setup, (builds / 100).max(3), bundles)?);
    let row = |question: &str| {
        let ask = |farm: &LocalFarm| {
            let (command, rest) = question.split_once(' ').unwrap_or((question, ""));
            Ok(timed(|| output(farm.product.command(command).args(rest.split(' '))))?.1.wall)
        };
        let (long, short) = alternate(setup.runs, || ask(&long), || ask(&short))?;
        let work = format!("`{question}`, {builds} builds of {bundles} bundles");
        Ok(Row::new(work, Unit::Seconds, long.median(|&it| it))
            .against("a hundredth of the builds", short.median(|&it| it))
            .at_most(2.0))
    };
    QUESTIONS.into_iter().map(row).collect()
}

/// The last two builds are real. Running those before them would take hours, so SQL writes them.
fn farm_with(setup: &Setup, builds: usize, bundles: usize) -> Result<LocalFarm> {
    eprintln!("writing a history of {builds} builds");
    let (farm, project) = (LocalFarm::start(setup)?, setup.folder()?);
    sql(&farm.endpoint.database_url, &history(builds - 2, bundles))?;
    fs_err::write(project.path().join("bundlefarm.toml"), "name = 'game'")?;
    for step in [1, PERIOD] {
        for bundle in (0..bundles).step_by(step) {
            let folder = project.path().join(format!("{bundle:04}"));
            fs_err::create_dir_all(&folder)?;
            fs_err::write(folder.join(format!("{bundle:04}.txt")), format!("{bundle} {step}"))?;
        }
        output(
            farm.product
                .command("build")
                .arg(project.path())
                .args(["--branch", "main", "--verify", "off"]),
        )?;
    }
    output(farm.product.command("report").arg("sizes"))?;
    sql(&farm.endpoint.database_url, "ANALYZE")?;
    Ok(farm)
}

fn history(builds: usize, bundles: usize) -> String {
    format!(
        "INSERT INTO projects (name) VALUES ('game');
         INSERT INTO builds (project_id, platform, branch, revision, rules_digest, partial, priority, notes, state, history, finished_at)
         SELECT 1, 'default', 'main', md5(n::text), sha256(''), false, 0, '{{}}', 'succeeded', 'recorded', now() FROM generate_series(1, {builds}) n;
         INSERT INTO history_tracks (project_id, platform, branch) VALUES (1, 'default', 'main');
         INSERT INTO history_builds (track_id, build_id, created_at, revision, found_keys) SELECT 1, id, now(), revision, '{{}}' FROM builds;
         INSERT INTO history_lists (project_id, digest, assets, stems)
         SELECT 1, sha256(asset::bytea), ARRAY[asset], ARRAY[name]
         FROM generate_series(0, {bundles} - 1) n, lpad(n::text, 4, '0') name, concat(name, '/', name, '.txt') asset ORDER BY n;
         INSERT INTO history_versions (track_id, build_id, until_build, name, size, wasted_bytes, changed, unprovoked, needs_contents,
             verdict, digest, action_key, edited, edited_sizes, chunk, list_id, grown, growth)
         SELECT 1, build, lead(build) OVER (PARTITION BY l.id ORDER BY build), stems[1], 1000 + build, 0, build > 1, false, false,
             'reproducible', l.digest, l.digest, assets, '{{1000}}', 0, l.id, assets, '{{{PERIOD}}}'
         FROM generate_series(1, {builds}) build, history_lists l
         WHERE build = 1 OR (build + l.id) % {PERIOD} = 0 ORDER BY build, l.id;
         ANALYZE"
    )
}
