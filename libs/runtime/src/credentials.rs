//! What a game adds to its requests, so that a CDN lets them through.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use bundlefarm_release::parallel::lock;
use ureq::http::{HeaderName, HeaderValue};

use crate::{Client, Error};

/// Parsed from `Name: value`. It never shows its value.
#[derive(Clone)]
pub struct Header {
    pub(crate) name: HeaderName,
    pub(crate) value: HeaderValue,
}

impl FromStr for Header {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self, Error> {
        let header = line.split_once(':').and_then(|(name, value)| {
            let mut value = HeaderValue::from_str(value.trim()).ok()?;
            value.set_sensitive(true);
            Some(Self { name: name.trim().parse().ok()?, value })
        });
        header.ok_or_else(|| Error::Config("a header must be one line, `Name: value`".to_owned()))
    }
}

impl fmt::Debug for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ****", self.name)
    }
}

/// Called before every HTTP request, from several threads.
pub trait Signer: Send + Sync {
    /// The URL to ask in place of `url`. A failure counts as one of the network: it is tried again,
    /// and costs the player no bundle.
    fn sign(&self, url: &str) -> Result<String, String>;
}

impl<F: Fn(&str) -> Result<String, String> + Send + Sync> Signer for F {
    fn sign(&self, url: &str) -> Result<String, String> {
        self(url)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Credentials {
    pub headers: Vec<Header>,
    pub signer: Option<Arc<dyn Signer>>,
}

impl Client {
    /// For every later request to the site and its mirrors, a running loader's too.
    pub fn set_headers(&self, headers: Vec<Header>) {
        lock(&self.mirrors.credentials).headers = headers;
    }

    /// For every later request to the site and its mirrors, a running loader's too.
    pub fn set_signer(&self, signer: Option<Arc<dyn Signer>>) {
        lock(&self.mirrors.credentials).signer = signer;
    }
}
