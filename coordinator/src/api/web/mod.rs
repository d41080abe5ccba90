//! The dashboard and its JSON API.
//!
//! A [`View`] is one value, served both as a page and, under `/api/v1`, as JSON.

mod actions;
mod dashboard;
mod draw;
mod error;
mod frame;
mod link;
mod memo;
mod neighbours;
mod openapi;
mod outcomes;
mod pages;
mod report;
mod responses;
mod session;
mod single_sign_on;
mod table;
mod view;
mod visit;
mod widgets;

use std::sync::Arc;

use axum::response::Redirect;
use axum::routing::get;
use axum::{Extension, Json, Router};
pub(crate) use report::report;
pub(crate) use responses::finish;
pub(crate) use session::SignInForm;

use self::dashboard::Dashboard;
use self::openapi::Document;
use self::view::View;
use crate::api::access::Guard;
use crate::service::Farm;

const API: &str = "/api/v1";

pub(crate) fn routes(farm: &Arc<Farm>, guard: &Arc<Guard>) -> Router {
    let Views { router, document } = Views::default()
        .with::<pages::Builds>()
        .with::<pages::Overview>()
        .with::<pages::BundleDetail>()
        .with::<pages::Logs>()
        .with::<pages::SizeMap>()
        .with::<pages::References>()
        .with::<pages::Audit>()
        .with::<pages::Lints>()
        .with::<pages::Comparison>()
        .with::<pages::Stability>()
        .with::<pages::SizeHistory>()
        .with::<pages::AssetHistory>()
        .with::<pages::Releases>()
        .with::<pages::Workers>();
    let document = Json(actions::describe(document).finish());
    router
        .merge(actions::routes())
        .merge(session::routes().layer(Extension(guard.clone())))
        .route("/", get(|| async { Redirect::to(pages::Builds::ROUTE) }))
        .route("/builds/{id}/assets.csv", get(pages::audit_csv))
        .route("/static/{file}", get(responses::static_file))
        .route(&format!("{API}/openapi.json"), get(move || async { document }))
        .with_state(Dashboard::new(farm.clone()))
}

#[derive(Default)]
struct Views {
    router: Router<Arc<Dashboard>>,
    document: Document,
}

impl Views {
    fn with<V: View>(self) -> Self {
        let router = self.router.route(V::ROUTE, get(view::page::<V>));
        Self {
            router: router.route(&format!("{API}{}", V::ROUTE), get(view::json::<V>)),
            document: self.document.with::<V::Query, V>("get", V::ROUTE, V::NAME, V::SUMMARY),
        }
    }
}
