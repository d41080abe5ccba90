//! `--from` and `--changes` in a checkout that holds only what has changed.

use std::fs;

use crate::support::*;

/// Builds `whole/game`, and `part/game` with only the listed files, and compares all that they give.
fn assert_alike(sandbox: &Sandbox, from: &str, changes: &str) -> String {
    let _ = fs::remove_dir_all(sandbox.path("part"));
    fs::create_dir_all(sandbox.path("part/game")).unwrap();
    for path in changes
        .lines()
        .filter(|line| !line.starts_with('D'))
        .map(|it| it.rsplit('\t').next().unwrap())
    {
        sandbox.write(
            &format!("part/game/{path}"),
            fs::read(sandbox.path(&format!("whole/game/{path}"))).unwrap(),
        );
    }
    sandbox.write("changes", changes);
    let partial = sandbox
        .line_json(&format!("build part/game --from {from} --changes changes --out partial"), 0);
    let whole = sandbox.line_json("build whole/game --out full", 0);
    assert_eq!(whole["built"], 0);
    assert!(files_in(&sandbox.path("partial")) == files_in(&sandbox.path("full")));
    let newest =
        "(SELECT * FROM builds ORDER BY id DESC LIMIT 2) two GROUP BY snapshot_id, rules_digest";
    assert_eq!(sandbox.database().count(&format!("(SELECT FROM {newest}) distinct_ones")), 1);
    id_of(&partial).to_owned()
}

#[test]
fn edits_additions_and_removals_give_the_build_of_a_whole_checkout() {
    let sandbox = Sandbox::with_database();
    let project = sandbox.copy_example("whole/game");
    sandbox.write(
        "whole/game/bundlefarm.toml",
        "base = 'default'\n[[group]]\nname = 'cast'\nlist = 'cast.txt'\nchunk = 'auto'",
    );
    sandbox.write("whole/game/cast.txt", "Assets/Prefabs/Hero.prefab\n");
    sandbox.write("whole/game/Packages/kit/package.json", r#"{"name": "kit"}"#);
    sandbox.write("whole/game/Packages/kit/notes.txt", "one");
    sandbox.line("plan whole/game --lock").exits(0);
    sandbox.line("build whole/game").exits(0);

    // Its meta, and the assets that it now refers to, are not in the partial checkout.
    fs::copy(
        project.join("Assets/Prefabs/Cottage.prefab"),
        project.join("Assets/Prefabs/Bat.prefab"),
    )
    .unwrap();
    sandbox.write("whole/game/Packages/kit/notes.txt", "two");
    let second =
        assert_alike(&sandbox, "1", "M\tAssets/Prefabs/Bat.prefab\nPackages/kit/notes.txt\n");

    fs::remove_dir_all(project.join("Assets/Outfits")).unwrap();
    fs::remove_file(project.join("Assets/Outfits.meta")).unwrap();
    sandbox.write("whole/game/Assets/New/a.txt", "a");
    sandbox.write("whole/game/cast.txt", "Assets/Prefabs/Bat.prefab\n");
    let removed = ["Outfits.meta", "Outfits/RedCloak.prefab", "Outfits/RedCloak.prefab.meta"];
    let removed = String::from_iter(removed.map(|path| format!("D\tAssets/{path}\n")));
    assert_alike(&sandbox, &second, &format!("{removed}A\tAssets/New/a.txt\nM\tcast.txt\n"));
}

#[test]
fn a_builder_gets_the_files_that_the_checkout_lacks() {
    let sandbox = Sandbox::with_database();
    let project = sandbox.path("whole/game");
    configure_builder(
        &project,
        &[("a", &["b"]), ("b", &[])],
        "command = ['sh', 'build.sh']\ninputs = ['salt']",
    );
    sandbox.write("whole/game/build.sh", builder_script("", "cat salt"));
    sandbox.write("whole/game/salt", "one");
    sandbox.line("build whole/game").exits(0);
    sandbox.write("whole/game/salt", "two");
    assert_alike(&sandbox, "1", "salt\n");
}

#[test]
fn what_a_partial_checkout_cannot_show_is_refused() {
    let sandbox = Sandbox::with_database();
    sandbox.copy_example("whole/game");
    sandbox.line("build whole/game --only **/Title").exits(0);
    let build = "build part/game --from 1 --changes changes";
    sandbox.write("part/game/unrelated", "");
    for (list, words) in [
        ("Assets/Art/Hero.png", "is no file in this partial checkout"),
        ("", "the checkout must hold it"),
    ] {
        sandbox.write("changes", list);
        sandbox.line(build).fails(2, &[words]);
    }
    for file in ["Packages/manifest.json", "bundlefarm.toml"] {
        sandbox.write(&format!("part/game/{file}"), "");
        sandbox.write("changes", file);
        sandbox.line(build).fails(2, &[file, "from a whole checkout"]);
    }

    sandbox.write("whole/godot/project.godot", "config_version=5\n");
    sandbox.write("whole/godot/a.gd", "");
    let id = id_of(&sandbox.line_json("build whole/godot", 0)).to_owned();
    sandbox.write("part/godot/b.gd", "");
    sandbox.write("changes", "b.gd");
    sandbox
        .line(&format!("build part/godot --from {id} --changes changes"))
        .fails(2, &["lacks most of the files"]);
}

#[test]
#[ignore = "needs the corpus"]
fn a_real_games_next_release_is_built_from_its_changes_alone() {
    let sandbox = Sandbox::with_database();
    let project = sandbox.path("whole/game");
    copy_unity_project("vampire", &project);
    sandbox.line("build whole/game").exits(0);
    let before = files_in(&project);
    copy_unity_project("vampire.next", &project);
    for kept in before.keys().filter(|path| path.starts_with("Packages/")) {
        write(&project.join(kept), &before[kept]);
    }
    let after = files_in(&project);
    let changed = after.iter().filter(|(path, content)| before.get(*path) != Some(content));
    let removed = before.keys().filter(|path| !after.contains_key(*path));
    let changes = changed
        .map(|(path, _)| format!("M\t{path}\n"))
        .chain(removed.map(|path| format!("D\t{path}\n")));
    assert_alike(&sandbox, "1", &String::from_iter(changes));
}
