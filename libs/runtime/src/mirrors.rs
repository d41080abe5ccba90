//! Requests to a site and its mirrors, and when to try again.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::{Seek, SeekFrom};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use bundlefarm_model::Guard;
use bundlefarm_release::durable::if_present;
use bundlefarm_release::parallel::lock;

use crate::answer::Answer;
use crate::credentials::Credentials;
use crate::event::Watch;
use crate::site_url::SiteUrl;
use crate::{Config, Error, Event};

/// A site that asks for a longer pause counts as out of reach until that is over.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// So that one wrong header cannot shut a site out for as long as the game runs.
const LONGEST_REST: Duration = Duration::from_secs(3600);

pub(crate) struct Mirrors {
    agent: ureq::Agent,
    config: Config,
    pub credentials: Mutex<Credentials>,
    /// The last one that delivered, so that a dead site costs one timeout and not one a file.
    preferred: AtomicUsize,
    /// Until when each site has asked to be left alone, by every download.
    resting: Mutex<Vec<Instant>>,
}

/// What went wrong with one try.
pub(crate) enum Fault {
    Missing,
    /// HTTP 403, which is also what S3 says of a missing object.
    Forbidden,
    /// The player may not have what lies behind this guard.
    Denied(Guard, u16),
    /// With `Retry-After`.
    Busy {
        problem: String,
        wait: Duration,
    },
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

    /// For what a site may well lack, such as a patch.
    pub fn if_optional(self) -> Self {
        if matches!(self, Self::Forbidden | Self::Denied(..)) { Self::Missing } else { self }
    }
}

impl<E: Into<Error>> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Local(error.into())
    }
}

impl Mirrors {
    pub fn new(config: &Config) -> Result<Self, Error> {
        if config.sites.is_empty() {
            return Err(Error::Config("no site was given".to_owned()));
        }
        if config.keys.is_empty() || config.timeout.is_zero() {
            return Err(Error::Config("a public key and a timeout above 0 are needed".to_owned()));
        }
        let unknown = |site: &&String| {
            site.is_empty() || site.contains("://") && !SiteUrl::new(site, "").is_http()
        };
        if let Some(site) = config.sites.iter().find(unknown) {
            let site = SiteUrl::new(site, "").mask(site);
            return Err(Error::Config(format!("site {site:?} is not an http(s) URL or a folder")));
        }
        Ok(Self {
            agent: crate::agent::for_config(config)?,
            config: config.clone(),
            credentials: Mutex::default(),
            preferred: 0.into(),
            resting: Mutex::new(vec![Instant::now(); config.sites.len()]),
        })
    }

    pub fn timeout(&self) -> Duration {
        self.config.timeout
    }

    /// One request. `fresh` asks caches on the way to check with the origin.
    pub fn get(
        &self,
        url: &SiteUrl,
        offset: u64,
        fresh: bool,
        watch: &Watch,
    ) -> Result<Answer, Fault> {
        self.request(url, offset, fresh, None, watch)
    }

    /// For a file that changes, and is too small to resume. One that drips in meets a deadline.
    pub fn get_small(&self, url: &SiteUrl, watch: &Watch) -> Result<Answer, Fault> {
        self.request(url, 0, true, self.config.timeout.checked_mul(2), watch)
    }

    fn request(
        &self,
        url: &SiteUrl,
        offset: u64,
        fresh: bool,
        deadline: Option<Duration>,
        watch: &Watch,
    ) -> Result<Answer, Fault> {
        watch.count(|counts| counts.requests += 1);
        if !url.is_http() {
            let unreachable = |error: std::io::Error| Fault::Unreachable(error.to_string());
            let file = if_present(std::fs::File::open(url.reveal())).map_err(unreachable)?;
            let mut file = file.ok_or(Fault::Missing)?;
            file.seek(SeekFrom::Start(offset)).map_err(unreachable)?;
            return Ok(Answer::of_file(offset, file));
        }
        let Credentials { headers, signer } = lock(&self.credentials).clone();
        let signed = signer.map_or_else(|| Ok(url.reveal().into()), |it| it.sign(url.reveal()));
        let unsigned =
            |problem| Fault::Unreachable(format!("it was not signed: {}", url.mask(problem)));
        let signed = signed.map_err(unsigned)?;
        let mut request = self.agent.get(&signed).config().timeout_global(deadline).build();
        for header in headers {
            request = request.header(header.name, header.value);
        }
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
                _ => Fault::Unreachable(url.mask(error.to_string().replace(&signed, url.reveal()))),
            }
        })?;
        let status = response.status().as_u16();
        match (Answer::of_response(offset, response), &url.guard) {
            (Err(Fault::Forbidden | Fault::Broken { .. }), Some(guard))
                if matches!(status, 401..=403) =>
            {
                Err(Fault::Denied(guard.clone(), status))
            }
            (answer, _) => answer,
        }
    }

    fn rest_left(&self, site: usize) -> Duration {
        lock(&self.resting)[site].saturating_duration_since(Instant::now())
    }

    fn rest(&self, site: usize, wait: Duration) {
        let until = &mut lock(&self.resting)[site];
        *until = (Instant::now() + wait.min(LONGEST_REST)).max(*until);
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
        let spent = self.config.retries.saturating_add(1);
        // In turn from `first`, unless that would mean waiting for one while another is ready.
        let choose = |first: usize, failures: &[u32]| {
            let open =
                (first..first + sites).map(|it| it % sites).filter(|&it| failures[it] < spent);
            open.min_by_key(|&site| self.rest_left(site))
        };
        let mut next = choose(self.preferred.load(Ordering::Relaxed), &failures);
        while let Some(site) = next {
            watch.check()?;
            let url = self.url(site, key);
            let outcome = match self.rest_left(site) {
                wait if wait > LONGEST_WAIT => {
                    Err(Fault::Busy { problem: "it is busy".into(), wait })
                }
                wait => {
                    watch.pause(wait)?;
                    attempt(&url)
                }
            };
            let (file, url) = (file.to_owned(), url.to_string());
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
                Err(Fault::Denied(guard, status)) => {
                    failures[site] = spent;
                    Some(Error::Denied { file, guard, status })
                }
                Err(Fault::Busy { problem, wait }) => {
                    self.rest(site, wait);
                    failures[site] = if wait > LONGEST_WAIT { spent } else { failures[site] + 1 };
                    let problem =
                        format!("{problem}, and asks for a pause of {} s", wait.as_secs());
                    Some(Error::Unreachable { file, url, problem })
                }
                Err(Fault::Forbidden) => {
                    failures[site] += 1;
                    Some(Error::Undelivered { file, url, problem: "HTTP 403 Forbidden".into() })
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
            next = choose(site + 1, &failures);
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
            if let Some((site, earlier @ 1..)) = next.map(|site| (site, failures[site])) {
                // Spread out, so that players who lost a server together do not return together.
                let jitter = 0.5 + (RandomState::new().hash_one(key) % 512) as f64 / 1024.0;
                let backoff = (self.config.backoff * (1 << (earlier - 1).min(5))).mul_f64(jitter);
                let asked = Some(self.rest_left(site)).filter(|&wait| wait <= LONGEST_WAIT);
                watch.pause(backoff + asked.unwrap_or_default())?;
            }
        }
        verdict.map_or(Ok(None), Err)
    }

    pub fn url(&self, site: usize, key: &str) -> SiteUrl {
        SiteUrl::new(&self.config.sites[site], key)
    }
}
