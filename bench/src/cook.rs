//! Cooking a thousand pictures with ImageMagick, against ninja running the same commands.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::cluster::json;
use crate::farm::LocalFarm;
use crate::measure::{alternate, output, timed};
use crate::report::{Row, Unit};
use crate::setup::Setup;

const SIDE: usize = 256;
const CONVERT: &str = "-resize 50% -strip";
const CONFIG: &str = "
base = 'none'
[[group]]
name = 'art'
include = ['art/**']
pack = 'by-folder'
[[cook]]
include = ['art/**']
builder = 'convert'
extension = 'png'
[builder.convert]
command = ['python3', 'cook.py']
";

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let (count, project, notes) = (setup.scaled(1000).max(2), setup.folder()?, setup.folder()?);
    let (project, runs) = (project.path(), notes.path().join("runs"));
    let picture = |number: usize| format!("art/{}/{number}.ppm", number / 50);
    (0..count).try_for_each(|number| paint(&project.join(picture(number)), number))?;
    fs_err::write(project.join("bundlefarm.toml"), CONFIG)?;
    let script = format!(
        "import json, os, subprocess\n\
         for it in json.load(open(os.environ['BUNDLEFARM_JOB']))['bundles']:\n \
         open({runs:?}, 'a').write('.')\n \
         subprocess.run(['convert', *it['assets'], *'{CONVERT}'.split(), it['output']], check=True)"
    );
    fs_err::write(project.join("cook.py"), script)?;
    let build = |farm: &LocalFarm, verify: &str| {
        timed(|| json(farm.product.command("build").arg(project).args(["--verify", verify])))
    };
    let ours = || {
        let (summary, cost) = build(&LocalFarm::start(setup)?, "off")?;
        ensure!(summary["cook"]["cooked"] == count, "a cold build reused cooks");
        Ok(cost.wall)
    };
    let ninja = || {
        let out = setup.folder()?;
        let mut script = format!("rule cook\n  command = convert $in {CONVERT} $out\n");
        (0..count)
            .try_for_each(|it| writeln!(script, "build {it}.png: cook game/{}", picture(it)))?;
        std::os::unix::fs::symlink(project, out.path().join("game"))?;
        fs_err::write(out.path().join("build.ninja"), script)?;
        Ok(timed(|| output(Command::new("ninja").arg("-j2").current_dir(&out)))?.1.wall)
    };
    let (ours, ninja) = alternate(setup.runs, ours, ninja)?;

    let farm = LocalFarm::start(setup)?;
    build(&farm, "changed")?;
    fs_err::write(&runs, "")?;
    paint(&project.join(picture(0)), count)?;
    let (summary, cost) = build(&farm, "changed")?;
    let conversions = fs_err::metadata(&runs)?.len() as f64;
    Ok(vec![
        Row::new(format!("cold cook of {count} pictures"), Unit::Seconds, ours.median(|&it| it))
            .against("`ninja -j2`, the same commands", ninja.median(|&it| it))
            .at_most(1.2),
        Row::new("a verified build after an edit to one", Unit::Seconds, cost.wall),
        Row::new("its runs of the converter", Unit::Count, conversions).at_most(2.0),
        Row::new("its rebuilt bundles", Unit::Count, summary["built"].as_f64().unwrap_or(f64::NAN))
            .at_most(1.0),
    ])
}

fn paint(file: &Path, number: usize) -> Result<()> {
    let mut bytes = format!("P6 {SIDE} {SIDE} 255\n").into_bytes();
    let pixel = |at: usize| [at % SIDE + number, at / SIDE + number / SIDE, at * number / 97];
    bytes.extend((0..SIDE * SIDE).flat_map(pixel).map(|value| value as u8));
    file.parent().map_or(Ok(()), fs_err::create_dir_all)?;
    Ok(fs_err::write(file, bytes)?)
}
