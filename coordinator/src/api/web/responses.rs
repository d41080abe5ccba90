//! What every HTTP answer gets: protective headers, and errors in the form that was asked for.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::header::{
    ACCEPT, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use maud::html;
use serde::Serialize;
use utoipa::ToSchema;

use super::link::Link;
use super::widgets::{empty, sentence};
use super::{API, SignInForm, frame};
use crate::api::access::{COOKIE_NAME, cookie, is_grpc};

pub(super) const STYLE: &str = include_str!("static/style.css");
const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const DROPPED: &str =
    "nothing was done, since your session has ended; sign in, and then do it again";
const MAX_ERROR_BYTES: usize = 64 << 10;

#[derive(Serialize, ToSchema)]
pub(super) struct Refusal {
    error: String,
}

pub(super) async fn static_file(Path(file): Path<String>) -> Response {
    let (kind, content) = match file.as_str() {
        "style.css" => ("text/css; charset=utf-8", STYLE),
        "live.js" => ("text/javascript; charset=utf-8", include_str!("static/live.js")),
        "icon.svg" => ("image/svg+xml", include_str!("static/icon.svg")),
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    ([(CONTENT_TYPE, kind)], content).into_response()
}

/// Stands outside the guard, whose refusals it also dresses.
pub(crate) async fn finish(
    State(form): State<SignInForm>,
    request: Request,
    next: Next,
) -> Response {
    if is_grpc(&request) {
        return next.run(request).await;
    }
    let is_api = request.uri().path().starts_with(API);
    let accepted = request.headers().get(ACCEPT).and_then(|value| value.to_str().ok());
    let is_browser = accepted.is_some_and(|kinds| kinds.contains("text/html"));
    let has_cookie = cookie(request.headers(), COOKIE_NAME).is_some();
    let (back, dropped) = match request.uri().path().rsplit_once('/') {
        // A build's action leads back to the build.
        Some((build, _)) if !request.method().is_safe() => (Link::to(build), Some(DROPPED)),
        _ => (Link::of(request.uri()), None),
    };

    let (mut parts, mut body) = next.run(request).await.into_parts();
    let is_page =
        parts.headers.get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"text/html"));
    if parts.status.as_u16() >= 400 && !is_page && (is_api || is_browser) {
        let error = message(parts.status, body).await;
        let dressed = match parts.status {
            _ if is_api => Json(Refusal { error }).into_response(),
            StatusCode::UNAUTHORIZED => form.page(&back.to_string(), dropped).into_response(),
            status => error_page(status, &error, &back, has_cookie).into_response(),
        };
        parts.headers.remove(CONTENT_LENGTH);
        parts.headers.extend(dressed.headers().clone());
        body = dressed.into_body();
    }
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-store"),
    ];
    parts.headers.extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    Response::from_parts(parts, body)
}

async fn message(status: StatusCode, body: Body) -> String {
    let text = axum::body::to_bytes(body, MAX_ERROR_BYTES).await.unwrap_or_default();
    match String::from_utf8_lossy(&text).trim() {
        "" if status == StatusCode::NOT_FOUND => "there is nothing at this address".to_owned(),
        "" => status.to_string(),
        text => text.to_owned(),
    }
}

fn error_page(status: StatusCode, error: &str, back: &Link, has_cookie: bool) -> Html<String> {
    let title = status.canonical_reason().unwrap_or("Error");
    let hint = html! {
        (sentence(error)) " " a href="/builds" { "See the builds" }
        @if status == StatusCode::FORBIDDEN { " or " a href=(Link::to("/login").with("next", back)) { "use another token" } } "."
    };
    Html(frame::plain_page(title, has_cookie, empty(title, hint)).into_string())
}
