//! Who may call what on one listener.

use axum::extract::{Request, State};
use axum::http::header::AUTHORIZATION;
use axum::middleware::Next;
use axum::response::Response;
use tonic::Status;

#[derive(Clone)]
pub enum Access {
    /// The local farm's socket, which only its owner can open.
    Private,
    /// Anyone who can connect.
    Open,
    Tokens {
        /// Allows every call.
        admin: Option<String>,
        /// Allows the workers' calls.
        worker: Option<String>,
        /// Reading needs no token.
        open_reads: bool,
    },
}

enum Need {
    Nothing,
    Read,
    Work,
    Admin,
}

impl Need {
    /// Whatever is not listed needs the most.
    fn of(path: &str) -> Self {
        match path.rsplit_once('/').unwrap_or_default() {
            ("", "readyz" | "healthz") | ("/grpc.health.v1.Health", _) => Self::Nothing,
            (
                "/grpc.reflection.v1.ServerReflection"
                | "/grpc.reflection.v1alpha.ServerReflection",
                _,
            )
            | (
                "/bundlefarm.v1.FarmService",
                "GetBuild" | "WatchBuild" | "ListBuilds" | "ListBundles" | "Download",
            ) => Self::Read,
            ("/bundlefarm.v1.WorkService", _) => Self::Work,
            _ => Self::Admin,
        }
    }
}

impl Access {
    fn allows(&self, need: Need, given: Option<&str>) -> bool {
        let Self::Tokens { admin, worker, open_reads } = self else { return true };
        // Comparing hashes takes the same time wherever the tokens differ.
        let hash = |token: &str| blake3::hash(token.trim().as_bytes());
        let holds = |token: &Option<String>| {
            token.as_deref().zip(given).is_some_and(|(token, given)| hash(token) == hash(given))
        };
        match need {
            Need::Nothing => true,
            Need::Read => *open_reads || holds(admin),
            Need::Work => holds(worker) || holds(admin),
            Need::Admin => holds(admin),
        }
    }
}

pub(crate) async fn guard(State(access): State<Access>, request: Request, next: Next) -> Response {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let token =
        header.and_then(|header| header.strip_prefix("Bearer ")).filter(|t| !t.trim().is_empty());
    if access.allows(Need::of(request.uri().path()), token) {
        return next.run(request).await;
    }
    let refusal = match token {
        Some(_) => Status::permission_denied("the token does not allow this"),
        None => Status::unauthenticated("this needs a token; set BUNDLEFARM_TOKEN"),
    };
    refusal.into_http()
}
