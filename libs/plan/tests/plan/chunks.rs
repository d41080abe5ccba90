//! Chunk ids, the lock and its seed.

use bundlefarm_model::*;
use bundlefarm_plan::seed_lock;

use crate::project::{Project, bundle, group};

fn heroes(chains: &str) -> Project {
    Project::new(chains, &group("h", "c", "pack = 'separately'; chunk = 'auto'"))
}

fn lock(project: &mut Project) {
    let new = project.plan().unlocked_chunks;
    project.rules.lock.chunks.extend(new);
}

#[test]
fn a_new_character_changes_no_id_and_no_bundle_outside_its_closure() {
    let chains: Vec<_> =
        (100..400).map(|n| format!("c/{n}>own/{n} c/{n}>rig/{}>base", n % 7)).collect();
    let mut project = heroes(&chains.join(" "));
    lock(&mut project);
    let (graph, before, old_actions) = (project.graph(), project.plan(), project.actions());
    assert_eq!(bundle(&before, "h/c/100").chunk, ChunkId(1000));

    project.add("c/000>rig/3 c/000>own/200");
    let (after, new_actions) = (project.plan(), project.actions());
    assert_eq!(bundle(&after, "h/c/000").chunk, ChunkId(1300));
    let closure = ["rig/3", "base", "own/200"].map(|path| graph.find(path).unwrap());
    for old in &before.bundles {
        let new = bundle(&after, old.name.as_str());
        assert_eq!((new.chunk, &new.file), (old.chunk, &old.file));
        if !old.assets.iter().any(|asset| closure.contains(asset)) {
            assert_eq!(new_actions[old.name.as_str()], old_actions[old.name.as_str()]);
        }
    }
}

#[test]
fn the_id_of_a_deleted_bundle_is_not_reused() {
    let mut project = heroes("c/a c/b");
    lock(&mut project);
    project.assets.remove("c/b");
    assert!(project.plan().unlocked_chunks.is_empty());
    project.add("c/c");
    assert_eq!(bundle(&project.plan(), "h/c/c").chunk, ChunkId(1002));
}

#[test]
fn another_spelling_of_a_name_keeps_its_id_but_does_not_share_it() {
    let mut project = heroes("c/a c/h\u{e9}ros");
    lock(&mut project);
    project.assets.remove("c/h\u{e9}ros");
    project.add("c/He\u{301}ros c/A");
    let plan = project.plan();
    let ids = ["h/c/a", "h/c/He\u{301}ros", "h/c/A"].map(|name| bundle(&plan, name).chunk.0);
    assert_eq!((ids, plan.unlocked_chunks.len()), ([1000, 1001, 1002], 1));
}

#[test]
fn automatic_ids_avoid_numbered_ones() {
    let config = group("auto", "a", "chunk = 'auto'") + &group("fixed", "b", "chunk = 1000");
    let mut project = Project::new("a b", &config);
    assert_eq!(bundle(&project.plan(), "auto").chunk, ChunkId(1001));
    project.rules.lock.chunks.insert("auto".parse().unwrap(), ChunkId(1000));
    assert!(project.error().contains("gives chunk 1000 to \"auto\""));
}

#[test]
fn a_shared_bundle_goes_to_the_nearest_chunk_that_all_its_users_have() {
    let config = group("pack", "p", "chunk = 11")
        + &group("a", "a", "chunk = 100; parent = 'pack'")
        + &group("b", "b", "chunk = 101; parent = 'pack'")
        + &group("c", "c", "chunk = 12");
    let plan = Project::new("p a>x b>x a>y c>y", &config).plan();
    let chunks = ["shared/x", "shared/y"].map(|name| bundle(&plan, name).chunk.0);
    assert_eq!(chunks, [11, 0]);
    let parents: Vec<_> =
        plan.chunk_parents.iter().map(|(chunk, parent)| (chunk.0, parent.0)).collect();
    assert_eq!(parents, [(11, 0), (12, 0), (100, 11), (101, 11)]);
}

fn seeded(csv: &str) -> Result<Vec<String>, String> {
    let project = heroes("c/Knight.prefab c/Mage.prefab c/a/Twin.prefab c/b/Twin.prefab");
    let seeded = seed_lock(csv, &project.rules.lock, &project.plan()).map_err(|e| e.to_string())?;
    Ok(seeded.lock.chunks.iter().map(|(name, id)| format!("{name}={id}")).collect())
}

#[test]
fn a_table_seeds_the_lock_however_it_was_saved() {
    for csv in [
        "h/c/Knight.prefab,1007\nh/c/Mage.prefab,1003\nGone,1050",
        "name,id\nKnight,1007\nmage,1003\nGone,1050\n",
        "\u{feff}Chunks, 2024;;\r\n;;\r\nChunk ID;Owner;Name\r\n1007;art;c\\Knight\r\n\r\n1003;;Mage\r\n1050;;Gone\r\n",
        "Heroes\n\nCharacter\tPak\nKnight\t 1007\nMage\t1003\nGone\t1050\n",
        "Knight,1007.0\nMage,1003.0\nGone,1050.00",
        "1007,Knight\r1003,\"Mage.prefab\"\r1050,Gone\r",
    ] {
        let expected = ["Gone=1050", "h/c/Knight.prefab=1007", "h/c/Mage.prefab=1003"];
        assert_eq!(seeded(csv).unwrap(), expected, "{csv:?}");
    }
}

#[test]
fn a_doubtful_row_is_refused_with_its_line() {
    for (csv, expected) in [
        ("Knight,10O7\nMage,1003", "line 1: \"10O7\" is not a chunk id"),
        ("Knight,1\r\n\r\n\r\nTwin,2", "line 4: \"Twin\" fits both"),
        ("Knight,1\nMage,1", "line 2: chunk 1 is given to both"),
        ("Knight,1\nknight,2", "line 2: \"h/c/Knight.prefab\" has chunk 1 already"),
        ("Knight;1.000", "line 1: \"1.000\" is not a chunk id"),
        ("Knight,1,2", "line 1: expected two cells"),
        ("", "line 1: no row has"),
    ] {
        let error = seeded(csv).unwrap_err();
        assert!(error.starts_with(expected), "{csv:?} gave {error}");
    }
}
