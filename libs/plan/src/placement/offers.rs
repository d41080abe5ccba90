//! Keeps what only guarded bundles, or only one variant, pull in from reaching other players.

use bundlefarm_model::{Engine, Guard, Offer, Plan, Variant};

use crate::PlanError;
use crate::graphs::digraph::Digraph;
use crate::placement::claims::Claims;

/// What the bundles that pull an asset in have in common.
#[derive(Clone, Copy, PartialEq)]
struct Users<'a> {
    is_open: bool,
    /// If all have the same.
    guard: Option<&'a Guard>,
    variant: Option<(&'a Variant, bool)>,
}

impl<'a> Users<'a> {
    fn of(Offer { guard, variant, fallback }: &'a Offer) -> Self {
        let variant = variant.as_ref().map(|variant| (variant, *fallback));
        Self { is_open: guard.is_none(), guard: guard.as_ref(), variant }
    }

    fn and(self, other: Self) -> Self {
        Self {
            is_open: self.is_open || other.is_open,
            guard: self.guard.filter(|_| self.guard == other.guard),
            variant: self.variant.filter(|_| self.variant == other.variant),
        }
    }
}

/// By asset. Empty if every bundle is for every player.
pub(crate) struct Audiences<'a>(Vec<Option<Users<'a>>>);

impl<'a> Audiences<'a> {
    pub fn new(pulls: &Digraph, claims: &'a Claims, claimed: &[bool]) -> Self {
        if claims.bundles.iter().all(|claim| claim.origin.offer == Offer::default()) {
            return Self(Vec::new());
        }
        let mut users: Vec<Option<Users>> = vec![None; pulls.len()];
        for claim in &claims.bundles {
            let (own, mut pending) = (Users::of(&claim.origin.offer), claim.members.clone());
            while let Some(from) = pending.pop() {
                for &to in pulls.successors(from).iter().filter(|&&to| !claimed[to as usize]) {
                    let known = &mut users[to as usize];
                    let joined = known.map_or(own, |known| known.and(own));
                    // An asset changes a few times at most, which bounds the walk.
                    if known.replace(joined) != Some(joined) {
                        pending.push(to);
                    }
                }
            }
        }
        Self(users)
    }

    /// For a shared bundle of these. `None` if its users lie behind different guards: no one place
    /// on a site is open to just their players, so each takes a copy.
    pub fn offer(&self, assets: &[u32]) -> Option<Offer> {
        let users = assets.iter().filter_map(|&asset| *self.0.get(asset as usize)?);
        let Some(Users { is_open, guard, variant }) = users.reduce(Users::and) else {
            return Some(Offer::default());
        };
        (is_open || guard.is_some()).then(|| Offer {
            guard: guard.cloned(),
            variant: variant.map(|(variant, _)| variant.clone()),
            fallback: variant.is_some_and(|(_, fallback)| fallback),
        })
    }
}

/// Refuses dependencies that some players could not load.
pub(crate) fn check(plan: &Plan, engine: Engine) -> Result<(), PlanError> {
    for bundle in &plan.bundles {
        let own = &bundle.origin.offer;
        for other in bundle.dependencies.iter().chain(&bundle.parents).map(|&at| &plan[at]) {
            if let (None, Some(guard)) = (&own.guard, &other.origin.offer.guard) {
                let (open, guarded) = (bundle.name.clone(), other.name.clone());
                return Err(PlanError::OpenNeedsGuarded { open, guarded, guard: guard.clone() });
            }
        }
        // An AssetBundle names the very bundle that it refers to, so no other can stand in.
        let is_bound = engine == Engine::Unity && bundle.origin.builder.is_some();
        for other in bundle.dependencies.iter().filter(|_| is_bound).map(|&at| &plan[at]) {
            let variant = &other.origin.offer.variant;
            if variant.is_some() && *variant != own.variant {
                return Err(PlanError::BoundToVariant(bundle.name.clone(), other.name.clone()));
            }
        }
    }
    Ok(())
}
