//! Requests to a site and its mirrors, and when to try again.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::{Read, Seek, SeekFrom};
use std::sync::atomic::{AtomicUsize, Ordering};

use bundlefarm_release::durable::if_present;

use crate::event::Watch;
use crate::site_url::SiteUrl;
use crate::{Config, Error, Event};

pub(crate) struct Mirrors {
    agent: ureq::Agent,
    config: Config,
    /// The last one that delivered, so that a dead site costs one timeout and not one a file.
    preferred: AtomicUsize,
}

pub(crate) struct Answer {
    /// Where in the file the body starts.
    pub offset: u64,
    pub body: Box<dyn Read>,
}

/// What went wrong with one try.
pub(crate) enum Fault {
    Missing,
    /// The range that was asked for lies past the end.
    PastEnd,
    Unreachable(String),
    /// `advanced` if the try still got further than any before it.
    Broken {
        problem: String,
        advanced: bool,
    },
    /// All the bytes came, and they are not the file's.
    WrongBytes,
    /// Worth one more try, but no more.
    Suspect(Error),
    /// No use asking this site again.
    Final(Error),
    /// No use asking any.
    Local(Error),
}

impl Fault {
    pub fn broken(problem: impl ToString) -> Self {
        Self::Broken { problem: problem.to_string(), advanced: false }
    }
}

impl<E: Into<Error>> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Local(error.into())
    }
}

fn is_http(site: &str) -> bool {
    let scheme = site.split_once("://").map_or("", |(scheme, _)| scheme);
    scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
}

/// The HTTP library would send plain HTTP through `HTTPS_PROXY` as well, which nobody means.
fn wants_proxy(sites: &[String]) -> bool {
    let general = ["ALL_PROXY", "all_proxy", "HTTP_PROXY", "http_proxy"];
    sites.iter().any(|site| site.to_ascii_lowercase().starts_with("https:"))
        || general.iter().any(|name| std::env::var_os(name).is_some())
}

impl Mirrors {
    pub fn new(config: &Config) -> Result<Self, Error> {
        if config.sites.is_empty() {
            return Err(Error::Config("no site was given".to_owned()));
        }
        if config.keys.is_empty() || config.timeout.is_zero() {
            return Err(Error::Config("a public key and a timeout above 0 are needed".to_owned()));
        }
        let unknown = |site: &&String| site.is_empty() || site.contains("://") && !is_http(site);
        if let Some(site) = config.sites.iter().find(unknown) {
            let site = SiteUrl::new(site, "").mask(site);
            return Err(Error::Config(format!("site {site:?} is not an http(s) URL or a folder")));
        }
        let timeout = Some(config.timeout);
        let settings = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .user_agent(concat!("bundlefarm/", env!("CARGO_PKG_VERSION")))
            .accept_encoding("identity")
            .max_idle_connections(config.parallel * config.sites.len())
            .max_idle_connections_per_host(config.parallel)
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout);
        let mut settings = settings.tls_config(tls(config.authorities.as_deref())?);
        if !wants_proxy(&config.sites) {
            settings = settings.proxy(None);
        }
        Ok(Self { agent: settings.build().into(), config: config.clone(), preferred: 0.into() })
    }

    /// One request. `fresh` asks caches on the way to check with the origin.
    pub fn get(
        &self,
        url: &SiteUrl,
        offset: u64,
        fresh: bool,
        watch: &Watch,
    ) -> Result<Answer, Fault> {
        watch.count(|counts| counts.requests += 1);
        if !is_http(url.reveal()) {
            let unreachable = |error: std::io::Error| Fault::Unreachable(error.to_string());
            let file = if_present(std::fs::File::open(url.reveal())).map_err(unreachable)?;
            let mut file = file.ok_or(Fault::Missing)?;
            file.seek(SeekFrom::Start(offset)).map_err(unreachable)?;
            return Ok(Answer { offset, body: Box::new(file) });
        }
        let mut request = self.agent.get(url.reveal());
        if offset > 0 {
            request = request.header("Range", format!("bytes={offset}-"));
        }
        if fresh {
            request = request.header("Cache-Control", "no-cache");
        }
        let response = request.call().map_err(|error| {
            use std::io::ErrorKind::{ConnectionReset, UnexpectedEof};
            use ureq::Timeout::{Connect, Resolve};
            match &error {
                ureq::Error::Io(cause)
                    if matches!(cause.kind(), ConnectionReset | UnexpectedEof) =>
                {
                    Fault::broken(cause)
                }
                ureq::Error::Timeout(phase) if !matches!(phase, Connect | Resolve) => {
                    Fault::broken("no answer in time")
                }
                ureq::Error::Io(cause) => Fault::Unreachable(cause.to_string()),
                _ => Fault::Unreachable(url.mask(error)),
            }
        })?;
        let offset = match response.status().as_u16() {
            200 => 0,
            206 if range_start(&response) == Some(offset) => offset,
            206 | 416 => return Err(Fault::PastEnd),
            404 | 410 => return Err(Fault::Missing),
            _ => return Err(Fault::broken(format!("HTTP {}", response.status()))),
        };
        Ok(Answer { offset, body: Box::new(response.into_body().into_reader()) })
    }

    /// Calls `attempt` with the URL of `key` at each site in turn, until one succeeds or all have
    /// used up their tries. `None` means that every site said that it has no such key.
    pub fn retry<T>(
        &self,
        key: &str,
        file: &str,
        watch: &Watch,
        mut attempt: impl FnMut(&SiteUrl) -> Result<T, Fault>,
    ) -> Result<Option<T>, Error> {
        let sites = self.config.sites.len();
        let mut failures = vec![0; sites];
        let mut suspected = HashSet::new();
        let mut verdict: Option<Error> = None;
        let mut next = Some(self.preferred.load(Ordering::Relaxed));
        while let Some(site) = next {
            watch.check()?;
            let url = self.url(site, key);
            let (outcome, url) = (attempt(&url), url.to_string());
            let (file, spent) = (file.to_owned(), self.config.retries.saturating_add(1));
            let failed = match outcome {
                Ok(value) => {
                    self.preferred.store(site, Ordering::Relaxed);
                    return Ok(Some(value));
                }
                Err(Fault::Local(error)) => return Err(error),
                Err(Fault::Missing) => {
                    failures[site] = spent;
                    None
                }
                Err(Fault::Suspect(error)) => {
                    failures[site] =
                        if suspected.insert(site) { failures[site] + 1 } else { spent };
                    Some(error)
                }
                Err(Fault::Final(error)) => {
                    failures[site] = spent;
                    Some(error)
                }
                Err(Fault::Unreachable(problem)) => {
                    failures[site] += 1;
                    Some(Error::Unreachable { file, url, problem })
                }
                Err(Fault::PastEnd | Fault::WrongBytes) => {
                    failures[site] += 1;
                    Some(Error::Damaged { file, url, problem: "it does not match its hash".into() })
                }
                Err(Fault::Broken { problem, advanced }) => {
                    failures[site] = if advanced { 0 } else { failures[site] + 1 };
                    Some(Error::Undelivered { file, url, problem })
                }
            };
            next = (1..=sites).map(|step| (site + step) % sites).find(|&it| failures[it] < spent);
            if let Some(
                Error::Unreachable { file, url, problem }
                | Error::Undelivered { file, url, problem }
                | Error::Damaged { file, url, problem },
            ) = &failed
                && next.is_some()
            {
                watch.tell(Event::Retrying { file, url, problem });
            }
            // What a site answered says more than that another was out of reach.
            let silent = |error: &Error| matches!(error, Error::Unreachable { .. });
            if let Some(error) =
                failed.filter(|it| !silent(it) || verdict.as_ref().is_none_or(silent))
            {
                verdict = Some(error);
            }
            if let Some(earlier @ 1..) = next.map(|site| failures[site]) {
                // Spread out, so that players who lost a server together do not return together.
                let jitter = 0.5 + (RandomState::new().hash_one(key) % 512) as f64 / 1024.0;
                watch.pause((self.config.backoff * (1 << (earlier - 1).min(5))).mul_f64(jitter))?;
            }
        }
        verdict.map_or(Ok(None), Err)
    }

    pub fn url(&self, site: usize, key: &str) -> SiteUrl {
        SiteUrl::new(&self.config.sites[site], key)
    }
}

fn range_start(response: &ureq::http::Response<ureq::Body>) -> Option<u64> {
    let range = response.headers().get("Content-Range")?.to_str().ok()?;
    range.strip_prefix("bytes ")?.split_once('-')?.0.parse().ok()
}

fn tls(authorities: Option<&[u8]>) -> Result<ureq::tls::TlsConfig, Error> {
    use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

    let Some(pem) = authorities else { return Ok(TlsConfig::default()) };
    let certificates = parse_pem(pem).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    });
    let certificates: Vec<_> = certificates.collect();
    if certificates.is_empty() {
        return Err(Error::Config("the authorities hold no PEM certificate".to_owned()));
    }
    Ok(TlsConfig::builder().root_certs(RootCerts::new_with_certs(&certificates)).build())
}
