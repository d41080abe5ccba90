//! A TCP link on loopback that a test can slow, stall and cut. With several targets it balances.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::block_on;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Flow {
    Open,
    /// Each piece is late by this much.
    Slow(Duration),
    /// Open until these bytes are about to pass, and then stalled.
    Until(&'static str),
    /// Connections stay up, but nothing passes.
    Stalled,
    /// Connections are closed, and so are new ones.
    Cut,
}

pub struct Link {
    pub url: String,
    flow: watch::Sender<Flow>,
    _accepting: AbortOnDropHandle<()>,
}

impl Link {
    pub fn to(urls: &[&str]) -> Self {
        let targets: Arc<[String]> =
            urls.iter().map(|url| url.trim_start_matches("http://").to_owned()).collect();
        assert!(targets.iter().all(|target| target.starts_with("127.0.0.1:")));
        block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            let (flow, turn) = (watch::Sender::new(Flow::Open), Arc::new(AtomicUsize::new(0)));
            let shared = flow.clone();
            let accepting = tokio::spawn(async move {
                while let Ok((client, _)) = listener.accept().await {
                    let first = turn.fetch_add(1, Ordering::Relaxed);
                    tokio::spawn(carry(client, targets.clone(), first, shared.clone()));
                }
            });
            Self { url, flow, _accepting: AbortOnDropHandle::new(accepting) }
        })
    }

    pub fn set(&self, flow: Flow) {
        self.flow.send_replace(flow);
    }

    pub fn wait_until_stalled(&self) {
        super::eventually("the link to stall", || {
            (*self.flow.borrow() == Flow::Stalled).then_some(())
        });
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.set(Flow::Cut);
    }
}

async fn carry(client: TcpStream, targets: Arc<[String]>, first: usize, flow: watch::Sender<Flow>) {
    for target in targets.iter().cycle().skip(first % targets.len()).take(targets.len()) {
        let Ok(server) = TcpStream::connect(target).await else { continue };
        let _ = (client.set_nodelay(true), server.set_nodelay(true));
        let ((from_client, to_client), (from_server, to_server)) =
            (client.into_split(), server.into_split());
        let mut watching = flow.subscribe();
        tokio::select! {
            biased;
            _ = watching.wait_for(|flow| *flow == Flow::Cut) => {}
            _ = pump(from_client, to_server, &flow) => {}
            _ = pump(from_server, to_client, &flow) => {}
        }
        return;
    }
}

async fn pump(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    flow: &watch::Sender<Flow>,
) -> Option<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let length = from.read(&mut buffer).await.ok().filter(|&length| length > 0)?;
        let (piece, now) = (&buffer[..length], *flow.borrow());
        match now {
            Flow::Slow(delay) => tokio::time::sleep(delay).await,
            Flow::Until(mark) if piece.windows(mark.len()).any(|part| part == mark.as_bytes()) => {
                flow.send_replace(Flow::Stalled);
            }
            _ => {}
        }
        drop(flow.subscribe().wait_for(|flow| *flow != Flow::Stalled).await);
        to.write_all(piece).await.ok()?;
    }
}
