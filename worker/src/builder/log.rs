//! A launch's log, on its way to the farm.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bundlefarm_model::{LOG_END_BYTES, LOG_START_BYTES, is_error_line, join_log};
use bundlefarm_proto::v1;
use bundlefarm_release::parallel::lock;

use crate::session::Session;

pub(super) const INTERVAL: Duration = Duration::from_millis(500);
const PIECE_BYTES: usize = 16 << 10;
/// So many error lines outlast the middle of a long log, unless they are longer than this.
const ERRORS_KEPT: usize = 200;
const LONGEST_ERROR_KEPT: usize = 4096;

#[derive(Clone, Default)]
pub(super) struct Log(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    length: u64,
    errors: usize,
    /// The farm has what comes before this offset.
    sent: u64,
    /// They stay as they are, since the farm may have them.
    sending: Vec<v1::LogPiece>,
    unsent: Vec<v1::LogPiece>,
}

/// Without colour codes and other control characters.
pub(super) fn plain(line: &str) -> String {
    let text = anstream::adapter::strip_str(line).to_string();
    text.trim().replace(char::is_control, " ")
}

impl Log {
    pub fn note(&self, line: std::fmt::Arguments<'_>) {
        self.add(&format!("[bundlefarm] {line}\n"), &mut |_| ());
    }

    /// `text` has no secrets. Its error lines also go to `on_error`.
    pub fn add(&self, text: &str, on_error: &mut dyn FnMut(String)) {
        // The farm would replace these, and so move the offsets.
        let text = text.replace('\0', "\u{fffd}");
        let state = &mut *lock(&self.0);
        for line in text.split_inclusive('\n') {
            let is_error = is_error_line(&plain(line));
            if is_error {
                state.errors += 1;
                on_error(plain(line));
            }
            let is_kept = state.length < LOG_START_BYTES
                || is_error && state.errors <= ERRORS_KEPT && line.len() <= LONGEST_ERROR_KEPT;
            let start = state.length;
            state.length += line.len() as u64;
            match state.unsent.last_mut() {
                Some(last)
                    if last.is_kept == is_kept
                        && last.text.len() < PIECE_BYTES
                        && end_of(last) == start =>
                {
                    last.text += line
                }
                _ => state.unsent.push(v1::LogPiece { start, text: line.to_owned(), is_kept }),
            }
        }
        let tail = state.length.saturating_sub(LOG_END_BYTES);
        state.unsent.retain(|piece| piece.is_kept || piece.start >= tail);
    }

    pub fn leave_out(&self, bytes: u64) {
        lock(&self.0).length += bytes;
    }

    /// Sends what is new, again and again, until it is told to stop.
    pub async fn send_until(&self, session: &Session, launch: i64, stop: impl Future<Output = ()>) {
        tokio::pin!(stop);
        while tokio::time::timeout(INTERVAL * 2, &mut stop).await.is_err() {
            let pieces = {
                let state = &mut *lock(&self.0);
                if state.sending.is_empty() {
                    state.sending = std::mem::take(&mut state.unsent);
                }
                state.sending.clone()
            };
            if let Some(end) = pieces.last().map(end_of)
                && session.append_log(launch, pieces).await
            {
                let state = &mut *lock(&self.0);
                (state.sent, state.sending) = (end, Vec::new());
            }
        }
    }

    /// What the farm does not have yet.
    pub fn rest(&self) -> String {
        let state = lock(&self.0);
        let tail = state.length.saturating_sub(LOG_END_BYTES);
        let pieces = state.sending.iter().chain(&state.unsent);
        let pieces = pieces.filter(|piece| piece.is_kept || piece.start >= tail);
        join_log(pieces.map(|piece| (piece.start, piece.text.as_str())), state.sent).0
    }
}

fn end_of(piece: &v1::LogPiece) -> u64 {
    piece.start + piece.text.len() as u64
}
