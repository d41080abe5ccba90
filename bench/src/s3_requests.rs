//! How many requests a real S3 server gets for a project of many small files.

use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::cluster::{Cluster, Store};
use crate::farm::Service;
use crate::measure::output;
use crate::report::{Row, Unit};
use crate::setup::Setup;

const KEY: &str = "benchmark";
/// MinIO serves its metrics from a cache of this age.
const METRICS_AGE: Duration = Duration::from_secs(11);

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    eprintln!("uploading small files to MinIO");
    let (project, count) = (setup.folder()?, setup.scaled(100_000));
    for number in 0..count {
        let folder = project.path().join((number / 1000).to_string());
        fs_err::create_dir_all(&folder)?;
        fs_err::write(folder.join(number.to_string()), format!("{number:>2000}"))?;
    }
    let (folder, address) =
        (setup.folder()?, TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?);
    let endpoint = format!("http://{address}");
    let mut minio = Command::new("minio");
    minio.args(["server", "--quiet", "--certs-dir", "certs", "data", "--address"]);
    minio.arg(address.to_string()).current_dir(&folder).env("HOME", folder.path());
    minio.envs([("MINIO_ROOT_USER", KEY), ("MINIO_ROOT_PASSWORD", KEY)]);
    minio
        .envs(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|name| (name, "off")));
    let _minio = Service::start(minio.env("MINIO_PROMETHEUS_AUTH_TYPE", "public"))?;
    make_bucket(&endpoint)?;

    let environment = vec![
        ("AWS_ENDPOINT", endpoint.clone()),
        ("AWS_REGION", "us-east-1".into()),
        ("AWS_ACCESS_KEY_ID", KEY.into()),
        ("AWS_SECRET_ACCESS_KEY", KEY.into()),
    ];
    let mut cluster =
        Cluster::on(setup, Store { url: "s3://bundles".into(), environment, _folder: folder })?;
    cluster.add_workers(setup, 2, |worker| worker)?;
    let build = cluster.submit(project.path())?;
    cluster.wait(&build)?;
    std::thread::sleep(METRICS_AGE);
    let metrics = output(curl().arg(format!("{endpoint}/minio/v2/metrics/cluster")))?;
    let metrics = String::from_utf8(metrics)?;
    let counts = metrics.lines().filter(|line| line.starts_with("minio_s3_requests_total{"));
    let requests: f64 =
        counts.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum();
    ensure!(requests > 0.0, "MinIO counted no requests");
    let work = format!("S3 requests to upload and build {count} small files");
    Ok(vec![
        Row::new(work, Unit::Count, requests)
            .against("an object per file", count as f64)
            .at_most(0.02),
    ])
}

fn curl() -> Command {
    let mut curl = Command::new("curl");
    curl.args(["--fail", "--silent", "--show-error", "--noproxy", "*"]);
    curl
}

fn make_bucket(endpoint: &str) -> Result<()> {
    let mut put = curl();
    put.args(["-X", "PUT", "--aws-sigv4", "aws:amz:us-east-1:s3", "-u", &format!("{KEY}:{KEY}")]);
    put.args(["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", &format!("{endpoint}/bundles")]);
    let began = Instant::now();
    loop {
        match output(&mut put) {
            Err(_) if began.elapsed().as_secs() < 60 => {
                std::thread::sleep(Duration::from_millis(200))
            }
            made => return made.map(drop),
        }
    }
}
