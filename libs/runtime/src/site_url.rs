//! An address on a site, which never shows its password or its query.

use std::fmt;

use bundlefarm_model::Guard;
use bundlefarm_release::layout;

pub(crate) struct SiteUrl {
    whole: String,
    /// Where the user's name and password are, if it has any.
    secret: std::ops::Range<usize>,
    /// Where the site's query starts, with its `?`. It is the end if there is none.
    query: usize,
    pub guard: Option<Guard>,
}

impl SiteUrl {
    pub fn new(site: &str, key: &str) -> Self {
        let (site, query) = site.split_at(query_start(site).unwrap_or(site.len()));
        // A password may hold a `/` or an `@` that nobody escaped, and a token may be the name.
        let secret = site.split_once("://").and_then(|(scheme, rest)| {
            let (before, _) = rest.rsplit_once('@')?;
            let is_in_path =
                before.split_once('/').is_some_and(|(host, _)| !host.contains([':', '@']));
            (!is_in_path).then(|| scheme.len() + 3..scheme.len() + 3 + before.len())
        });
        let whole = format!("{}/{key}{query}", site.trim_end_matches('/'));
        let guard = layout::guard_of(key).map(|(guard, _)| guard);
        Self { query: whole.len() - query.len(), whole, secret: secret.unwrap_or_default(), guard }
    }

    pub fn is_http(&self) -> bool {
        let scheme = self.whole.split_once("://").map_or("", |(scheme, _)| scheme);
        scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
    }

    /// For the request alone.
    pub fn reveal(&self) -> &str {
        &self.whole
    }

    /// For what a library says, which may quote the address.
    pub fn mask(&self, text: impl ToString) -> String {
        let text = match &self.whole[self.query..] {
            "" => text.to_string(),
            query => text.to_string().replace(query, "?****"),
        };
        match &self.whole[self.secret.clone()] {
            "" => text,
            secret => text.replace(&format!("{secret}@"), "****@"),
        }
    }
}

/// The first `?` that follows a host. A folder's name or a password may hold one too.
fn query_start(site: &str) -> Option<usize> {
    site.match_indices('?').map(|(at, _)| at).find(|&at| {
        let Some((_, rest)) = site[..at].split_once("://") else { return false };
        let host = rest.rsplit('@').next().and_then(|it| it.split('/').next()).unwrap_or_default();
        host.ends_with(']')
            || host.rsplit_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_ok())
    })
}

impl fmt::Display for SiteUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.mask(&self.whole))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_query_follows_the_key_and_is_never_shown() {
        for (site, asked, shown) in [
            ("https://cdn/a/?sig=x/y", "https://cdn/a/k?sig=x/y", "https://cdn/a/k?****"),
            ("http://cdn:80?who=a@b", "http://cdn:80/k?who=a@b", "http://cdn:80/k?****"),
            ("http://me:p?w@cdn?s", "http://me:p?w@cdn/k?s", "http://****@cdn/k?****"),
            ("what?/site", "what?/site/k", "what?/site/k"),
        ] {
            let url = SiteUrl::new(site, "k");
            assert_eq!((url.reveal(), &*url.to_string()), (asked, shown));
        }
    }
}
