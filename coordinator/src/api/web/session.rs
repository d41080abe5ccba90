//! Exchanging a token for a cookie that scripts cannot read.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{ORIGIN, SET_COOKIE};
use axum::http::request::Parts;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Form, Router};
use maud::html;
use serde::Deserialize;
use tonic::transport::server::{TcpConnectInfo, TlsConnectInfo};

use super::dashboard::Dashboard;
use super::link::Link;
use super::widgets::sentence;
use super::{frame, single_sign_on};
use crate::api::access::{COOKIE_NAME, Guard, cookie};
use crate::domain::error::{FarmError, Result};
use crate::service::oidc::{self, Issuers};

/// `Lax`, so that a link pasted into a chat opens. No GET changes a build.
const ATTRIBUTES: &str = "Path=/; HttpOnly; SameSite=Lax";
const LIFETIME_SECONDS: u64 = 14 * 24 * 3600;

#[derive(Deserialize)]
struct SignIn {
    token: String,
    #[serde(default)]
    next: String,
}

pub(super) fn routes() -> Router<Arc<Dashboard>> {
    Router::new()
        .route("/login", get(ask).post(sign_in))
        .route("/login/start", get(single_sign_on::start))
        .route("/login/callback", get(single_sign_on::callback))
        .route("/logout", post(sign_out))
}

pub(super) fn set_cookie(name: &str, value: &str, seconds: u64, is_tls: bool) -> String {
    let secure = if is_tls { "; Secure" } else { "" };
    format!("{name}={value}; Max-Age={seconds}; {ATTRIBUTES}{secure}")
}

#[derive(Clone)]
pub(crate) struct SignInForm {
    /// The name of the one that signs people in, and the address that it sends them back to.
    issuer: Option<(String, String)>,
}

impl SignInForm {
    pub(crate) fn of(guard: &Guard) -> Self {
        let issuer = guard.issuers().and_then(Issuers::sign_in);
        Self { issuer: issuer.map(|(name, farm_url)| (name.to_owned(), farm_url.to_owned())) }
    }

    pub(super) fn page(&self, next: &str, problem: Option<&str>) -> Html<String> {
        let content = html! {
            form.sign-in method="post" action="/login" {
                h1 { "Sign in" }
                @if let Some(problem) = problem { p.notice.bad role="alert" { (sentence(problem)) } }
                @if let Some((name, farm_url)) = &self.issuer {
                    // The attempt's cookie must be set on the host that the issuer comes back to.
                    a.primary href=(Link::to(format!("{farm_url}/login/start")).with("next", next)) {
                        "Sign in with " (name)
                    }
                    p.muted { "Or paste a token of this farm." }
                } @else {
                    p.muted {
                        "Open the link that " code { "bundlefarm serve" } " printed, or paste a token "
                        "of this farm. An admin makes one with "
                        code { "bundlefarm token create NAME --role read" } "."
                    }
                }
                input type="hidden" name="next" value=(next);
                label { "Token" input type="password" name="token" required autofocus[self.issuer.is_none()]; }
                button.primary[self.issuer.is_none()] { "Sign in" }
            }
        };
        Html(frame::plain_page("Sign in", false, content).into_string())
    }

    /// The form again, with the reason, unless the fault is the farm's.
    pub(super) fn refuse(&self, next: &str, error: FarmError) -> Response {
        match error {
            FarmError::Unauthenticated(_) | FarmError::Forbidden(_) => {
                (StatusCode::UNAUTHORIZED, self.page(next, Some(&error.to_string())))
                    .into_response()
            }
            error => error.into_response(),
        }
    }
}

async fn sign_out(Extension(guard): Extension<Arc<Guard>>, parts: Parts) -> Result<Response> {
    if let Some(secret) = cookie(&parts.headers, COOKIE_NAME).filter(|it| oidc::is_sign_in(it)) {
        oidc::sign_out(guard.farm(), secret).await?;
    }
    Ok(([(SET_COOKIE, set_cookie(COOKIE_NAME, "", 0, false))], Redirect::to("/")).into_response())
}

/// The form, or the link that `serve` printed. The redirect takes the token out of the address bar.
async fn ask(Extension(guard): Extension<Arc<Guard>>, parts: Parts) -> Response {
    let (link, form) = (Link::of(&parts.uri), SignInForm::of(&guard));
    match (link.get("token"), link.get("next")) {
        ("", next) => form.page(next, None).into_response(),
        (token, next) if guard.is_link_token(token) => {
            let is_tls = parts.extensions.get::<TlsConnectInfo<TcpConnectInfo>>().is_some();
            signed_in(token, is_tls, next)
        }
        (_, next) => {
            let problem =
                "this is not the link that `bundlefarm serve` printed when it last started";
            form.refuse(next, FarmError::Unauthenticated(problem))
        }
    }
}

fn signed_in(token: &str, is_tls: bool, next: &str) -> Response {
    let cookie = set_cookie(COOKIE_NAME, token, LIFETIME_SECONDS, is_tls);
    ([(SET_COOKIE, cookie)], Redirect::to(on_this_site(next))).into_response()
}

async fn sign_in(
    Extension(guard): Extension<Arc<Guard>>,
    parts: Parts,
    Form(SignIn { token, next }): Form<SignIn>,
) -> Response {
    let token = token.trim();
    let refuse = |error| SignInForm::of(&guard).refuse(&next, error);
    if !token.bytes().all(|byte| byte.is_ascii_graphic() && byte != b';') {
        return refuse(FarmError::Unauthenticated(
            "a browser cannot keep a token with spaces, semicolons or non-ASCII letters",
        ));
    }
    // The browser knows whether it uses TLS, even if a proxy ends that.
    let is_tls = parts.headers.get(ORIGIN).is_some_and(|it| it.as_bytes().starts_with(b"https:"));
    match guard.check_token(Request::from_parts(parts, Body::empty()), token).await {
        Ok(()) => signed_in(token, is_tls, &next),
        Err(error) => refuse(error),
    }
}

/// Browsers read `//host` and `/\host` as other sites, and drop tabs and line ends first.
pub(super) fn on_this_site(next: &str) -> &str {
    let mut rest = next.strip_prefix('/').unwrap_or_default().bytes();
    let is_own = rest.next().is_some_and(|first| first.is_ascii_alphabetic())
        && rest.all(|byte| byte.is_ascii_graphic());
    if is_own { next } else { "/" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signing_in_leads_to_no_other_site() {
        for next in ["//a.test", "/\\a.test", "/\t/a.test", "https://a.test", "/a\nb", ""] {
            assert_eq!(on_this_site(next), "/");
        }
        assert_eq!(on_this_site("/builds/3?show=failed"), "/builds/3?show=failed");
    }
}
