use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bundlefarm_model::Digest;
use bundlefarm_release::layout;
use bundlefarm_runtime::{Handle, Loader, PoolLimit, Selection, Status, Step};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::Log;
use crate::studio::{Bundle, Studio, assert_holds, bundle, files_in, noise};

const NO_POOL: PoolLimit = PoolLimit { bundles: 0, bytes: 0 };

fn wardrobe(edition: u64) -> Vec<Bundle> {
    vec![
        bundle("skeleton", &noise(edition, 1000)).on_demand(),
        bundle("body", &noise(edition + 10, 1000)).on_demand().needs(&["skeleton"]),
        bundle("cloak", &noise(edition + 20, 1000))
            .on_demand()
            .needs(&["body"])
            .addressed("red cloak", "outfits"),
        bundle("boots", &noise(edition + 30, 1000)).on_demand().needs(&["body"]),
    ]
}

struct Game {
    loader: Loader,
    log: Arc<Log>,
}

impl Game {
    fn start(studio: &Studio, pool: PoolLimit) -> Self {
        let (mut client, log) = (studio.client(), Arc::new(Log::default()));
        client.update(&Selection::default(), &()).unwrap();
        Self { loader: Loader::new(&Arc::new(client), pool, log.clone()).unwrap(), log }
    }

    fn request(&self, name: &str) -> Handle {
        self.loader.request(&format!("Assets/{name}")).unwrap()
    }

    /// Does every step until no handle is pending. Returns them as `+loaded` and `-unloaded`.
    fn settle(&self, handles: &[&Handle]) -> Vec<String> {
        let (mut steps, began) = (Vec::new(), Instant::now());
        loop {
            let pending = handles.iter().any(|handle| handle.status() == Status::Pending);
            match self.loader.next_step(Duration::from_millis(if pending { 20 } else { 0 })) {
                Some(Step::Load { bundle, files }) => {
                    assert!(files[0].is_file());
                    self.loader.loaded(bundle.as_str(), Ok(()));
                    steps.push(format!("+{bundle}"));
                }
                Some(Step::Unload { bundle }) => steps.push(format!("-{bundle}")),
                None if pending => {
                    assert!(began.elapsed().as_secs() < 120, "stuck after {steps:?}")
                }
                None => return steps,
            }
        }
    }
}

#[test]
fn a_part_that_is_asked_for_first_waits_for_its_body_and_downloads_are_shared() {
    let (studio, bundles) = (Studio::new(), wardrobe(1));
    studio.publish(&bundles);
    let game = Game::start(&studio, NO_POOL);
    let handles =
        [game.loader.request("red cloak").unwrap(), game.request("cloak"), game.request("body")];
    assert_eq!(handles[0].status(), Status::Pending);
    assert_eq!(game.settle(&handles.each_ref()), ["+skeleton", "+body", "+cloak"]);
    assert!(handles.iter().all(|handle| handle.status() == Status::Ready));
    assert_eq!((game.log.count(""), *game.log.progress.lock().unwrap()), (3, (3000, 3000)));
    assert_holds(&studio.path("game"), &bundles[..3]);
    assert!(game.loader.request("Assets/hat").is_err());
}

#[test]
fn handles_are_counted_and_released_bundles_rest_in_the_pool() {
    let studio = Studio::new();
    studio.publish(&wardrobe(1));
    let game = Game::start(&studio, PoolLimit { bundles: 1, bytes: 10_000 });
    let (body, cloak, boots) = (game.request("body"), game.request("cloak"), game.request("boots"));
    let spare = cloak.clone();
    game.settle(&[&body, &cloak, &boots]);
    drop((cloak, boots));
    assert_eq!(game.settle(&[]), [""; 0]);
    let boots = game.request("boots");
    assert_eq!(boots.status(), Status::Ready);
    drop((spare, boots));
    assert_eq!(game.settle(&[]), ["-cloak"]);
    drop(body);
    game.loader.set_pool_limit(PoolLimit { bundles: 10, bytes: 1500 });
    assert_eq!(game.settle(&[]), ["-boots", "-body"]);
}

#[test]
fn a_failure_reaches_only_those_who_wait_and_a_new_request_tries_again() {
    let (studio, bundles) = (Studio::new(), wardrobe(1));
    studio.publish(&bundles);
    let game = Game::start(&studio, NO_POOL);
    let on_site = studio.path("site").join(layout::file(Digest::of(&bundles[1].contents[0])));
    std::fs::remove_file(&on_site).unwrap();
    let (cloak, skeleton) = (game.request("cloak"), game.request("skeleton"));
    assert_eq!(game.settle(&[&cloak, &skeleton]), ["+skeleton"]);
    assert!(matches!(cloak.status(), Status::Failed(problem) if problem.contains("body.bin")));
    std::fs::write(on_site, &bundles[1].contents[0]).unwrap();
    assert_eq!(game.settle(&[&game.request("cloak")]), ["+body", "+cloak"]);
}

#[test]
fn what_was_fetched_on_demand_is_kept_updated_and_in_the_end_removed() {
    let studio = Studio::new();
    studio.publish(&wardrobe(1));
    for downloads in [2, 0] {
        let game = Game::start(&studio, NO_POOL);
        game.settle(&[&game.request("body")]);
        assert_eq!(game.log.count(""), downloads);
    }
    studio.publish(&wardrobe(2));
    studio.update().unwrap();
    assert_holds(&studio.path("game"), &wardrobe(2)[..2]);
    studio.publish(&wardrobe(2)[..1]);
    studio.update().unwrap();
    assert_holds(&studio.path("game"), &wardrobe(2)[..1]);
}

#[test]
fn a_prefetch_downloads_and_loads_nothing() {
    let studio = Studio::new();
    studio.publish(&wardrobe(1));
    let (game, began) = (Game::start(&studio, NO_POOL), Instant::now());
    game.loader
        .prefetch(&Selection { labels: vec!["outfits".into()], ..Selection::NOTHING })
        .unwrap();
    while files_in(&studio.path("game")).len() < 3 {
        assert_eq!(game.loader.next_step(Duration::from_millis(20)), None);
        assert!(began.elapsed().as_secs() < 120);
    }
    drop(game);
    assert_holds(&studio.path("game"), &wardrobe(1)[..3]);
}

#[test]
fn in_any_graph_a_ready_handle_has_all_it_needs_and_nothing_leaks() {
    for seed in 0..8 {
        let (studio, mut random) = (Studio::new(), SmallRng::seed_from_u64(seed));
        let names: Vec<String> = (0..8).map(|number| number.to_string()).collect();
        // Cycles occur, and so do bundles with equal content.
        let made = |name: &String| {
            let others = names.iter().filter(|other| *other != name && random.random_bool(0.2));
            let needs: Vec<_> = others.map(String::as_str).collect();
            bundle(name, &[random.random_range(0..4)]).on_demand().needs(&needs)
        };
        let bundles: Vec<_> = names.iter().map(made).collect();
        studio.publish(&bundles);
        let game = Game::start(&studio, PoolLimit { bundles: 2, bytes: u64::MAX });
        let (mut handles, mut loaded) = (Vec::new(), BTreeSet::new());
        for round in 0..40 {
            handles.retain(|_| round < 39 && random.random_bool(0.5));
            let wanted = (0..random.random_range(0..3)).filter(|_| round < 39);
            handles.extend(wanted.map(|_| game.request(&names[random.random_range(0..8)])));
            for step in game.settle(&Vec::from_iter(&handles)) {
                let (sign, name) = step.split_at(1);
                let changed =
                    if sign == "+" { loaded.insert(name.to_owned()) } else { loaded.remove(name) };
                assert!(changed, "seed {seed}: {step}");
            }
            let held = handles.iter().flat_map(Handle::bundles);
            let kept = bundles.iter().filter(|it| loaded.contains(it.listing.name.as_str()));
            let needed = kept.flat_map(|it| it.listing.dependencies.clone());
            assert!(held.chain(needed).all(|name| loaded.contains(name.as_str())), "seed {seed}");
        }
        assert!(loaded.len() <= 2, "seed {seed}");
    }
}
