//! What the long-running commands share: signals and listening.

use std::net::SocketAddr;
use std::num::NonZeroU32;

use bundlefarm_coordinator::{
    Access, Coordinator, DEFAULT_RATE_LIMIT, GivenToken, Role, TokenAccess,
};
use futures::FutureExt;
use tokio::net::TcpListener;
use tonic::transport::server::TcpIncoming;

use crate::failure::{Failure, Result};
use crate::output;
use crate::tls::{Tls, TlsArgs};

/// A token shorter than this could be guessed.
const SAFE_TOKEN_LENGTH: usize = 24;

/// Resolves on Ctrl-C or SIGTERM.
pub async fn stop_signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
        return;
    }
    let _ = tokio::signal::ctrl_c().await;
}

#[derive(Debug, clap::Args)]
pub struct ListenArgs {
    /// Address for gRPC and HTTP. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7450")]
    listen: String,
    /// Take every call without a token. Only on loopback
    #[arg(long)]
    no_auth: bool,
    /// Calls a second that each token may make. Workers' calls are not counted
    #[arg(long, value_name = "CALLS", default_value_t = DEFAULT_RATE_LIMIT)]
    rate_limit: NonZeroU32,
    #[command(flatten)]
    tls: TlsArgs,
}

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    access: Access,
    tls: Option<Tls>,
}

impl ListenArgs {
    pub async fn bind(&self) -> Result<Listener> {
        let cannot =
            |cause| Failure::bad_input(format_args!("cannot listen on {}: {cause}", self.listen));
        let addresses: Vec<_> =
            tokio::net::lookup_host(&self.listen).await.map_err(cannot)?.collect();
        let loopback = addresses.iter().all(|address| address.ip().is_loopback());
        let tls = self.tls.load()?;
        let access = match (self.no_auth, loopback) {
            (true, true) => Access::Open,
            (true, false) => {
                return Err(Failure::bad_input(
                    "--no-auth is allowed only with a loopback --listen address",
                ));
            }
            (false, _) => Access::Tokens(TokenAccess {
                given: given_tokens(),
                open_reads: loopback,
                worker_certificates: self.tls.worker_ca.is_some(),
                rate_limit: self.rate_limit,
            }),
        };
        let socket = TcpListener::bind(addresses.as_slice()).await.map_err(cannot)?;
        Ok(Listener { address: socket.local_addr()?, socket, access, tls })
    }
}

/// Two for each role, so that a new one can be rolled out beside the old.
fn given_tokens() -> Vec<GivenToken> {
    let mut tokens = Vec::new();
    for role in [Role::Admin, Role::Worker, Role::Read] {
        for suffix in ["", "_OTHER"] {
            let variable = format!("BUNDLEFARM_{}_TOKEN{suffix}", role.as_str().to_uppercase());
            let secret = std::env::var(&variable).unwrap_or_default();
            if secret.trim().is_empty() {
                continue;
            }
            if secret.len() < SAFE_TOKEN_LENGTH {
                tracing::warn!(
                    "{variable} is easy to guess; `openssl rand -hex 32` makes a safe one"
                );
            }
            tokens.push(GivenToken::new(role, &secret));
        }
    }
    tokens
}

impl Listener {
    /// Reading needs a token here too, even on loopback.
    pub fn closed_to_readers(mut self) -> Self {
        if let Access::Tokens(tokens) = &mut self.access {
            tokens.open_reads = false;
        }
        self
    }

    /// Serves until Ctrl-C or SIGTERM.
    pub async fn serve(self, coordinator: &Coordinator) -> Result<()> {
        if matches!(&self.access, Access::Tokens(tokens) if tokens.given.is_empty() && !tokens.open_reads)
        {
            tracing::warn!(
                "only tokens in the database open this farm; BUNDLEFARM_ADMIN_TOKEN gives a first one"
            );
        }
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        output::print(|out| writeln!(out, "listening on {scheme}://{}", self.address))?;
        let connections = TcpIncoming::from(self.socket).with_nodelay(Some(true));
        let serving = match self.tls {
            Some(tls) => coordinator.serve(tls.accept(connections), self.access).left_future(),
            None => coordinator.serve(connections, self.access).right_future(),
        };
        let stop = async {
            stop_signal().await;
            coordinator.stop();
            std::future::pending().await
        };
        tokio::select! {
            served = serving => Ok(served?),
            never = stop => never,
        }
    }
}
