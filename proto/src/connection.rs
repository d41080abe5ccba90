//! A client's connection to a coordinator.

use std::error::Error;
use std::net::IpAddr;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use bundlefarm_model::Hint;
use tonic::metadata::{AsciiMetadataValue, BinaryMetadataValue};
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity, Uri};
use tonic::{Code, Request, Status};

use crate::v1::admin_service_client::AdminServiceClient;
use crate::v1::farm_service_client::FarmServiceClient;
use crate::v1::report_service_client::ReportServiceClient;
use crate::v1::webhook_service_client::WebhookServiceClient;
use crate::v1::work_service_client::WorkServiceClient;
use crate::{MAX_FARM_MESSAGE_BYTES, MAX_WORK_MESSAGE_BYTES, PAGE_BYTES, WINDOW_BYTES};

pub type Transport = InterceptedService<Channel, Bearer>;
pub type AdminClient = AdminServiceClient<Transport>;
pub type FarmClient = FarmServiceClient<Transport>;
pub type WorkClient = WorkServiceClient<Transport>;

/// The variable that lets tokens cross a network unencrypted.
pub const ALLOW_HTTP: &str = "BUNDLEFARM_ALLOW_HTTP";

#[derive(Default)]
pub struct Credentials {
    pub token: Option<String>,
    /// Trusted in place of the system's authorities.
    pub authority: Option<Certificate>,
    pub identity: Option<Identity>,
    /// The token may go to another machine without TLS.
    pub allow_http: bool,
}

/// Connects on first use, and again after a break.
#[derive(Clone)]
pub struct Connection {
    endpoint: Arc<Endpoint>,
    channel: Channel,
    bearer: Bearer,
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectionError {
    #[error("server {0:?} is not an http:// or https:// URL")]
    BadUrl(String),
    #[error("a server URL cannot hold a user or password")]
    UserInUrl,
    #[error("the token would go to {0} unencrypted")]
    TokenInClear(String),
    #[error("the token holds characters that no token has")]
    BadToken,
    #[error("cannot set up TLS: {}", deepest_cause(.0))]
    Tls(#[from] tonic::transport::Error),
}

impl Hint for ConnectionError {
    fn hint(&self) -> Option<String> {
        Some(match self {
            Self::UserInUrl => "set BUNDLEFARM_TOKEN".into(),
            Self::TokenInClear(_) => {
                format!("use https://, or set {ALLOW_HTTP}=1 if the network itself is encrypted")
            }
            _ => return None,
        })
    }
}

impl Connection {
    pub fn new(url: &str, token: Option<&str>) -> Result<Self, ConnectionError> {
        Self::with(url, Credentials { token: token.map(str::to_owned), ..Credentials::default() })
    }

    pub fn with(url: &str, credentials: Credentials) -> Result<Self, ConnectionError> {
        let Credentials { token, authority, identity, allow_http } = credentials;
        if url.contains('@') && !url.starts_with("unix://") {
            return Err(ConnectionError::UserInUrl);
        }
        let known = ["http://", "https://", "unix://"].iter().any(|scheme| url.starts_with(scheme));
        let endpoint = Endpoint::from_shared(url.to_owned()).ok().filter(|_| known);
        let mut endpoint = endpoint
            .ok_or_else(|| ConnectionError::BadUrl(url.to_owned()))?
            .connect_timeout(Duration::from_secs(5))
            .http2_keep_alive_interval(Duration::from_secs(10))
            .keep_alive_timeout(Duration::from_secs(20))
            .keep_alive_while_idle(true)
            .initial_stream_window_size(WINDOW_BYTES)
            .initial_connection_window_size(4 * WINDOW_BYTES)
            .max_frame_size(PAGE_BYTES as u32);
        if token.is_some()
            && !allow_http
            && url.starts_with("http://")
            && !is_loopback(endpoint.uri())
        {
            return Err(ConnectionError::TokenInClear(url.to_owned()));
        }
        if url.starts_with("https://") {
            let mut tls = match authority {
                Some(authority) => ClientTlsConfig::new().ca_certificate(authority),
                None => ClientTlsConfig::new().with_native_roots(),
            };
            if let Some(identity) = identity {
                tls = tls.identity(identity);
            }
            endpoint = endpoint.tls_config(tls.timeout(Duration::from_secs(10)))?;
        }
        let header = token.as_deref().map(authorization).transpose()?;
        let bearer = Bearer(header.map(|header| Arc::new(RwLock::new(header))));
        Ok(Self { channel: endpoint.connect_lazy(), endpoint: endpoint.into(), bearer })
    }

    /// Over a socket of its own, which a load balancer may give to another coordinator.
    pub fn another(&self) -> Self {
        Self { channel: self.endpoint.connect_lazy(), ..self.clone() }
    }

    /// For the later calls of this connection and its clones, if it was made with a token.
    pub fn renew_token(&self, token: &str) -> Result<(), ConnectionError> {
        if let Some(header) = &self.bearer.0 {
            *header.write().unwrap_or_else(PoisonError::into_inner) = authorization(token)?;
        }
        Ok(())
    }

    /// For any service's generated client.
    pub fn transport(&self) -> Transport {
        InterceptedService::new(self.channel.clone(), self.bearer.clone())
    }

    pub fn admin(&self) -> AdminClient {
        AdminServiceClient::new(self.transport()).max_decoding_message_size(MAX_FARM_MESSAGE_BYTES)
    }

    pub fn webhooks(&self) -> WebhookServiceClient<Transport> {
        WebhookServiceClient::new(self.transport())
    }

    pub fn farm(&self) -> FarmClient {
        FarmServiceClient::new(self.transport()).max_decoding_message_size(MAX_FARM_MESSAGE_BYTES)
    }

    pub fn reports(&self) -> ReportServiceClient<Transport> {
        ReportServiceClient::new(self.transport()).max_decoding_message_size(MAX_FARM_MESSAGE_BYTES)
    }

    pub fn work(&self) -> WorkClient {
        WorkServiceClient::new(self.transport()).max_decoding_message_size(MAX_WORK_MESSAGE_BYTES)
    }
}

/// By the name alone, since what another name resolves to can change.
fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
}

fn authorization(token: &str) -> Result<AsciiMetadataValue, ConnectionError> {
    let header = format!("Bearer {}", token.trim()).parse::<AsciiMetadataValue>();
    let mut header = header.map_err(|_| ConnectionError::BadToken)?;
    header.set_sensitive(true);
    Ok(header)
}

#[derive(Clone)]
pub struct Bearer(Option<Arc<RwLock<AsciiMetadataValue>>>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(header) = &self.0 {
            let header = header.read().unwrap_or_else(PoisonError::into_inner).clone();
            request.metadata_mut().insert("authorization", header);
        }
        request.metadata_mut().insert(crate::PROTOCOL_HEADER, crate::PROTOCOL.into());
        if let Some(trace) = crate::current_trace().and_then(|trace| trace.parse().ok()) {
            request.metadata_mut().insert(crate::TRACE_HEADER, trace);
        }
        Ok(request)
    }
}

/// The farm did not refuse the call: it, its database or its store could not be reached.
pub fn is_unreachable(status: &Status) -> bool {
    // A status that the transport made up has a source; one that the farm sent has none.
    status.code() == Code::Unavailable || status.source().is_some()
}

fn deepest_cause(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.last().unwrap_or(error).to_string()
}

/// A status in one line, with the deepest cause, which is the one that says "connection refused".
pub fn describe(status: &Status) -> String {
    match status.source() {
        Some(cause) => deepest_cause(cause),
        None if status.message().is_empty() => status.code().to_string(),
        None => status.message().to_owned(),
    }
}

/// The key in a status's metadata under which the farm says what to try.
const HINT_KEY: &str = "hint-bin";

pub fn with_hint(mut status: Status, hint: Option<String>) -> Status {
    if let Some(hint) = hint {
        status
            .metadata_mut()
            .insert_bin(HINT_KEY, BinaryMetadataValue::from_bytes(hint.as_bytes()));
    }
    status
}

pub fn hint_of(status: &Status) -> Option<String> {
    let bytes = status.metadata().get_bin(HINT_KEY)?.to_bytes().ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
