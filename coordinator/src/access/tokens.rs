//! Tokens in the database, which keeps only their hashes.

use std::collections::BTreeSet;
use std::time::Duration;

use bundlefarm_model::{Digest, InvalidValue, ProjectName};
use bundlefarm_proto::v1;
use serde_json::json;
use sqlx::{FromRow, PgConnection, PgPool};

use super::{Caller, Role};
use crate::audit;
use crate::database::storable;
use crate::error::{FarmError, Result};

/// Lets secret scanners tell a token from any other hash.
const PREFIX: &str = "bf_";
const MAX_NAME_BYTES: usize = 128;
const MAX_LIFETIME: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub(super) fn new_secret() -> Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(FarmError::Random)?;
    Ok(format!("{PREFIX}{}", Digest(random)))
}

pub(super) fn hash(secret: &str) -> Digest {
    Digest::of(secret.trim().as_bytes())
}

pub(super) async fn holder(pool: &PgPool, secret: &str) -> Result<Caller> {
    let unknown = FarmError::Unauthenticated("this farm does not know the token");
    if !secret.trim().starts_with(PREFIX) {
        return Err(unknown);
    }
    let token: TokenRow = sqlx::query_as(
        "SELECT name, roles, projects, '' AS created_at, NULL AS expires_at,
             revoked_at IS NOT NULL AS revoked, (expires_at <= now()) IS TRUE AS expired
         FROM tokens WHERE hash = $1",
    )
    .bind(hash(secret).0)
    .fetch_optional(pool)
    .await?
    .ok_or(unknown)?;
    match token {
        TokenRow { revoked: true, .. } => Err(FarmError::Unauthenticated("the token was revoked")),
        TokenRow { expired: true, .. } => Err(FarmError::Unauthenticated("the token has expired")),
        TokenRow { name, roles, projects, .. } => Ok(Caller {
            name: format!("token:{name}").into(),
            is_owner: false,
            // A role from a newer version grants nothing here.
            roles: roles.iter().filter_map(|role| role.parse().ok()).collect(),
            projects: projects.map(Into::into),
        }),
    }
}

#[derive(FromRow)]
struct TokenRow {
    name: String,
    roles: Vec<String>,
    projects: Option<Vec<String>>,
    created_at: String,
    expires_at: Option<String>,
    revoked: bool,
    expired: bool,
}

impl From<TokenRow> for v1::Token {
    fn from(row: TokenRow) -> Self {
        let state = match (row.revoked, row.expired) {
            (true, _) => "revoked",
            (false, true) => "expired",
            (false, false) => "active",
        };
        Self {
            name: row.name,
            roles: row.roles,
            projects: row.projects.unwrap_or_default(),
            created_at: row.created_at,
            expires_at: row.expires_at,
            state: state.to_owned(),
        }
    }
}

pub(crate) async fn list(db: &mut PgConnection, id: Option<i64>) -> Result<Vec<v1::Token>> {
    let rows = sqlx::query_as::<_, TokenRow>(
        "SELECT name, roles, projects, rfc3339(created_at) AS created_at, rfc3339(expires_at) AS expires_at,
             revoked_at IS NOT NULL AS revoked, (expires_at <= now()) IS TRUE AS expired
         FROM tokens WHERE $1::int8 IS NULL OR id = $1 ORDER BY id",
    );
    Ok(rows.bind(id).fetch_all(db).await?.into_iter().map(Into::into).collect())
}

pub(crate) async fn create(
    pool: &PgPool,
    caller: &Caller,
    request: v1::CreateTokenRequest,
) -> Result<v1::CreateTokenResponse> {
    let invalid = |problem| Err(InvalidValue::new("token", &request.name, problem).into());
    let roles = request.roles.iter().map(|role| role.parse());
    let roles: BTreeSet<Role> = roles.collect::<Result<_, _>>()?;
    let projects = request.projects.iter().map(|name| name.parse());
    let projects: BTreeSet<ProjectName> = projects.collect::<Result<_, _>>()?;
    let lifetime = request.lifetime_seconds.map(Duration::from_secs);
    if !(1..=MAX_NAME_BYTES).contains(&request.name.len())
        || request.name.contains(char::is_control)
    {
        return invalid("needs a name of 1 to 128 bytes, without control characters");
    } else if roles.is_empty() {
        return invalid("needs a role");
    } else if !projects.is_empty() && roles.iter().any(|role| role.includes(Role::Worker)) {
        return invalid("cannot be limited to projects, since workers and admins serve them all");
    } else if lifetime.is_some_and(|lifetime| lifetime.is_zero() || lifetime > MAX_LIFETIME) {
        return invalid("must last between a second and 100 years");
    }
    let roles: Vec<_> = roles.iter().map(|role| role.as_str()).collect();
    let projects: Vec<_> = projects.iter().map(ProjectName::as_str).collect();

    let secret = new_secret()?;
    let mut db = pool.begin().await?;
    let id: Option<i64> = sqlx::query_scalar(
        "INSERT INTO tokens (name, hash, roles, projects, expires_at) VALUES ($1, $2, $3, nullif($4, '{}'), now() + $5)
         ON CONFLICT (name) WHERE revoked_at IS NULL DO NOTHING RETURNING id",
    )
    .bind(&request.name)
    .bind(hash(&secret).0)
    .bind(&roles)
    .bind(&projects)
    .bind(lifetime)
    .fetch_optional(&mut *db)
    .await?;
    if id.is_none() {
        return invalid("exists already; revoke it or choose another name");
    }
    let token = list(&mut db, id).await?.pop();
    let expires_at = token.as_ref().map(|token| &token.expires_at);
    let detail = json!({ "name": request.name, "roles": roles, "projects": projects, "expires_at": expires_at });
    audit::record(&mut db, caller, "token.create", None, detail).await?;
    db.commit().await?;
    Ok(v1::CreateTokenResponse { token, secret })
}

pub(crate) async fn revoke(
    pool: &PgPool,
    caller: &Caller,
    name: &str,
) -> Result<v1::RevokeTokenResponse> {
    let mut db = pool.begin().await?;
    // By its secret too, which is all that is known of a token that has leaked.
    let revoked: Option<(i64, String)> = sqlx::query_as(
        "UPDATE tokens SET revoked_at = now() WHERE (name = $1 OR hash = $2) AND revoked_at IS NULL RETURNING id, name",
    )
    .bind(storable(name))
    .bind(hash(name).0)
    .fetch_optional(&mut *db)
    .await?;
    let (id, name) = revoked.ok_or(FarmError::NoSuchToken)?;
    audit::record(&mut db, caller, "token.revoke", None, json!({ "name": name })).await?;
    let token = list(&mut db, Some(id)).await?.pop();
    db.commit().await?;
    Ok(v1::RevokeTokenResponse { token })
}
