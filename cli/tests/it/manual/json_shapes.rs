//! Scripts read `--json`, so its fields are only ever added to.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::support::*;

const SNAPSHOT: &str = "cli/tests/json_shapes.txt";

/// By command and the path of an object in its output: `field:type`.
type Shapes = BTreeMap<String, BTreeSet<String>>;

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn record(shapes: &mut Shapes, place: &str, value: &Value) {
    for (key, field) in value.as_object().into_iter().flatten() {
        shapes.entry(place.to_owned()).or_default().insert(format!("{key}:{}", type_of(field)));
        record(shapes, &format!("{place}/{key}"), field);
    }
    for item in value.as_array().into_iter().flatten() {
        if !item.is_object() {
            shapes.entry(format!("{place}[]")).or_default().insert(type_of(item).to_owned());
        }
        record(shapes, &format!("{place}[]"), item);
    }
}

/// Runs every command that reports, in a state that fills its lists.
fn tour(sandbox: &Sandbox, mut run: impl FnMut(&str, i32)) {
    sandbox.copy_example("game");
    sandbox.copy_example("before");
    sandbox.write("game/bundlefarm.toml", "format = 'zip'");
    sandbox.write("game/Assets/Art/Stray.png", "no meta");
    sandbox.write("engine/a.zip", zip_of(&[("entry", b"text")]));
    configure_builder(&sandbox.path("scripted"), &[("a", &[])], "command = ['sh', 'build.sh']");
    sandbox.write("scripted/build.sh", builder_script("echo started", "true"));
    for line in [
        "init before",
        "scan game",
        "scan game --edges",
        "plan game --against before",
        "why game Palette.png",
        "audit game",
        "audit game --by bundles",
        "audit game --by chunks",
        "lint game",
        "build game --branch main --revision r1",
        "download 1 one",
    ] {
        run(line, 0);
    }
    sandbox.write("game/Assets/Story/Dialogue.csv", "id,speaker,line\n");
    let receiver = Receiver::start();
    for line in [
        "build game --branch main --revision r2 --baseline 1 --out two",
        "build scripted",
        "import engine --project imported",
        "builds",
        "status 2",
        "logs 3",
        "verify 2",
        "report stability --project game",
        "report html 2",
        "report sizes --project game",
        "report changes 2",
        "report timing 1",
        "advise game --project game --branch main --out advised.toml",
        "keygen key",
        "publish 1 --channel beta --to site --key key",
        "publish 2 --channel beta --to site --key key",
        "promote --from beta --channel live --to site --key key",
        "rollback --channel beta --to site --key key",
        "publish 1 --channel live --to site --key key --stage --notes Mended",
        "unstage --channel live --to site --key key",
        "publish 1 --channel live --to site --key key --rollout 10",
        "rollout --channel live --to site --key key --halt",
        "publish 1 --channel spare --to site --key key",
        "freeze --channel spare --to site --key key",
        "remove-track --channel spare --to site --key key",
        "rotate-key --to site --key key --finish",
        "shipped --channel beta --to site --release 2",
        "shipped --to site",
        "prune --to site --keep 2 --dry-run",
        "report asset Dialogue --project game",
        "releases",
        "releases --site site",
        "update site player --channel live --key key.pub --dry-run",
        "update site player --channel live --key key.pub --ahead",
        "update site player --channel live --key key.pub --offline",
        "token create ci --role submit --project game --expires 1d",
        "token list",
        "token revoke ci",
        &format!("webhook add ci --url {} --event build.finished --project game", receiver.url),
        "webhook list",
        "webhook test ci",
        "webhook retry ci",
        "webhook remove ci",
        "pin 1 --reason shipped",
        "pin",
        "quota game 1GiB",
        "audit-log",
        "gc --dry-run",
        "fsck",
        "store adopt",
        "store settle",
        "doctor",
        "migrate",
        "workers list",
        "workers drain local-1",
        "workers drain local-2",
        "build before --platform other --detach",
        "check game --branch topic --baseline main",
        "cancel 5",
        "workers resume local-1",
        "workers revoke local-2",
    ] {
        run(line, 0);
    }
    let (one, two) = (files_in(&sandbox.path("one")), files_in(&sandbox.path("two")));
    let changed = one.keys().find(|file| file.ends_with(".zip") && one[*file] != two[*file]);
    for line in ["diff 1 2", "diff one two", &format!("diff one/{0} two/{0}", changed.unwrap())] {
        run(line, 1);
    }
}

#[test]
fn no_field_of_any_commands_json_goes_or_changes_its_type() {
    let mut sandbox = Sandbox::with_database();
    sandbox.set("BUNDLEFARM_WORKERS", "2");
    let mut farm = sandbox.start(&["serve", "--listen", "127.0.0.1:0"]);
    farm.wait_for("listening on ");
    let mut commands = Vec::from_iter(sandbox.help_pages().into_iter().skip(1));
    commands.retain(|(_, help)| !help.contains("\nCommands:"));
    let commands = commands.iter().map(|(command, _)| &command["bundlefarm ".len()..]);
    let commands = BTreeSet::from_iter(commands);

    let (mut shapes, mut unseen) = (Shapes::new(), commands.clone());
    tour(&sandbox, |line, exit| {
        let command = commands.iter().find(|it| format!("{line} ").starts_with(&format!("{it} ")));
        unseen.remove(command.unwrap());
        record(&mut shapes, &format!("{} $", command.unwrap()), &sandbox.line_json(line, exit));
    });
    assert_eq!(unseen, BTreeSet::from(["completions", "coordinator", "serve", "worker"]));

    for line in std::fs::read_to_string(repository().join(SNAPSHOT)).unwrap().lines() {
        let (place, fields) = line.split_once(" = ").unwrap();
        for field in fields.split(' ') {
            let kept = shapes.get(place).is_some_and(|fields| fields.contains(field));
            assert!(kept, "scripts rely on {field} in {place}");
        }
    }
    let line = |(place, fields): (String, BTreeSet<String>)| {
        format!("{place} = {}\n", Vec::from_iter(fields).join(" "))
    };
    assert_generated(SNAPSHOT, &String::from_iter(shapes.into_iter().map(line)));
}
