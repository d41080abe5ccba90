//! What the long-running commands share: logging, signals and listening.

use std::io::IsTerminal;
use std::net::SocketAddr;

use bundlefarm_coordinator::{Access, Coordinator};
use tokio::net::TcpListener;
use tonic::transport::server::TcpIncoming;
use tracing_subscriber::EnvFilter;

use crate::failure::{Failure, Result};
use crate::output;

pub fn init_logging() {
    let filter = EnvFilter::try_from_env("BUNDLEFARM_LOG")
        .unwrap_or_else(|_| "warn,bundlefarm=info,sqlx=error".into());
    let terminal = std::io::stderr().is_terminal();
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(terminal)
        .with_target(false)
        .init();
}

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
}

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    access: Access,
}

impl ListenArgs {
    pub async fn bind(&self) -> Result<Listener> {
        let cannot =
            |cause| Failure::bad_input(format_args!("cannot listen on {}: {cause}", self.listen));
        let addresses: Vec<_> =
            tokio::net::lookup_host(&self.listen).await.map_err(cannot)?.collect();
        let loopback = addresses.iter().all(|address| address.ip().is_loopback());
        let token = |name| std::env::var(name).ok().filter(|token| !token.trim().is_empty());
        let (admin, worker) = (token("BUNDLEFARM_ADMIN_TOKEN"), token("BUNDLEFARM_WORKER_TOKEN"));
        let access = match (self.no_auth, loopback) {
            (true, true) => Access::Open,
            (true, false) => {
                return Err(Failure::bad_input(
                    "--no-auth is allowed only with a loopback --listen address",
                ));
            }
            (false, _) => Access::Tokens { admin, worker, open_reads: loopback },
        };
        let socket = TcpListener::bind(addresses.as_slice()).await.map_err(cannot)?;
        Ok(Listener { address: socket.local_addr()?, socket, access })
    }
}

impl Listener {
    /// Reading needs a token here too, even on loopback.
    pub fn closed_to_readers(mut self) -> Self {
        if let Access::Tokens { open_reads, .. } = &mut self.access {
            *open_reads = false;
        }
        self
    }

    /// Serves until Ctrl-C or SIGTERM.
    pub async fn serve(self, coordinator: &Coordinator) -> Result<()> {
        if matches!(self.access, Access::Tokens { admin: None, open_reads: false, .. }) {
            tracing::warn!(
                "nobody can submit or read: set BUNDLEFARM_ADMIN_TOKEN, or pass --no-auth"
            );
        }
        output::print(|out| writeln!(out, "listening on http://{}", self.address))?;
        let connections = TcpIncoming::from(self.socket).with_nodelay(Some(true));
        let stop = async {
            stop_signal().await;
            coordinator.stop();
            std::future::pending().await
        };
        tokio::select! {
            served = coordinator.serve(connections, self.access) => Ok(served?),
            never = stop => never,
        }
    }
}
