//! A plain folder with references, sidecars, scanners and cook rules.

use serde_json::Value;

use crate::support::*;

/// Notes each asset that it converts in `$RUNS`. Its result has all the files that it was given.
const COOK: &str = r#"
import json, os, random
for cook in json.load(open(os.environ["BUNDLEFARM_JOB"]))["bundles"]:
    (asset,) = cook["assets"]
    print(asset, file=open(os.environ["RUNS"], "a"))
    text = open(asset).read()
    assert text != "broken", "error: no picture"
    for other in [asset + ".meta"] + [word[1:] for word in text.split() if word[0] == "+"]:
        text += open(other).read() if os.path.exists(other) else ""
    noise = str(random.random()) if text == "random" else ""
    open(cook["output"], "w").write(text.upper() + json.dumps(cook["options"]) + noise)
"#;

const COOKING: &str = "
base = 'none'
sidecars = ['meta', '*.REFS']
[[group]]
name = 'art'
include = ['art/**']
pack = 'by-folder'
[[cook]]
include = ['art/b/*.tex']
builder = 'convert'
options = { mips = false }
[[cook]]
include = ['art/**/*.tex']
builder = 'convert'
extension = 'ktx'
options = { size = 8 }
platform.ios.options = { size = 4 }
[builder.convert]
command = ['python3', 'cook.py']
env = ['RUNS']
";

fn cooking() -> Sandbox {
    let mut sandbox = Sandbox::with_database();
    sandbox.set("RUNS", sandbox.path("runs").to_str().unwrap());
    sandbox.write("game/bundlefarm.toml", COOKING);
    sandbox.write("game/cook.py", COOK);
    for name in ["a/one", "a/two", "b/three"] {
        sandbox.write(&format!("game/art/{name}.tex"), name);
    }
    sandbox
}

/// Since it was last asked.
fn runs(sandbox: &Sandbox) -> Vec<String> {
    let text = std::fs::read_to_string(sandbox.path("runs")).unwrap_or_default();
    sandbox.write("runs", "");
    text.lines().map(str::to_owned).collect()
}

fn entries(sandbox: &Sandbox, name: &str) -> Vec<(String, String)> {
    let listing = manifest(&sandbox.path("out"));
    let file = sandbox.path("out").join(bundle(&listing, name)["file"].as_str().unwrap());
    Vec::from_iter(unzip(&file).into_iter().map(|it| (it.0, String::from_utf8(it.1).unwrap())))
}

fn pair(path: &str, text: &str) -> (String, String) {
    (path.into(), text.into())
}

fn assets<'a>(plan: &'a Value, name: &str) -> Vec<&'a str> {
    strings(&bundle(plan, name)["assets"])
}

#[test]
#[ignore = "needs python3"]
fn each_asset_is_cooked_once_for_what_it_reads() {
    let sandbox = cooking();
    sandbox.write("game/art/b/raw.txt", "raw");
    sandbox.write("game/art/b/raw.txt.meta", "settings");
    let build = |more: &str| sandbox.line_json(format!("build game --out out {more}").trim(), 0);
    assert_eq!(build("")["cook"]["cooked"], 3);
    assert_eq!(
        entries(&sandbox, "art/art/a"),
        [
            pair("art/a/one.ktx", r#"A/ONE{"size": 8}"#),
            pair("art/a/two.ktx", r#"A/TWO{"size": 8}"#)
        ]
    );
    let raw = [pair("art/b/raw.txt", "raw"), pair("art/b/raw.txt.meta", "settings")];
    let three = pair("art/b/three.tex", r#"B/THREE{"mips": false}"#);
    assert_eq!(entries(&sandbox, "art/art/b"), [&raw[..], &[three]].concat());
    runs(&sandbox);

    sandbox.write("game/art/a/one.tex", "+art/b/raw.txt");
    sandbox.write("game/art/a/one.tex.refs", "../b/raw.txt");
    assert_eq!(rebuilt(&build("")), ["art/art/a"]);
    assert_eq!(runs(&sandbox), ["art/a/one.tex"; 2]);
    for (file, text) in [("b/raw.txt", "new"), ("a/one.tex.meta", "sharp")] {
        sandbox.write(&format!("game/art/{file}"), text);
        build("");
        assert_eq!(runs(&sandbox), ["art/a/one.tex"; 2], "{file}");
    }
    assert_eq!(entries(&sandbox, "art/art/a")[0].1, r#"+ART/B/RAW.TXTSHARPNEW{"size": 8}"#);

    sandbox.write("game/bundlefarm.toml", COOKING.replace("by-folder", "together"));
    assert_eq!((rebuilt(&build("")), runs(&sandbox)), (vec!["art"], vec![]));
    build("--platform iOS");
    assert_eq!(entries(&sandbox, "art")[1].1, r#"A/TWO{"size": 4}"#);
}

#[test]
#[ignore = "needs python3"]
fn no_bundle_is_reproducible_unless_its_cooks_are() {
    let sandbox = cooking();
    sandbox.write("game/art/a/two.tex", "random");
    let unverified = sandbox.line_json("build game --verify off", 0);
    let again = format!("verify {}", id_of(&unverified));
    let refused = sandbox.line(&again);
    assert!(refused.stderr.contains("its cooks were not verified"), "{}", refused.stderr);
    sandbox
        .line("build game --allow-unstable")
        .fails(3, &["the cook of art/a/two.tex is unstable"]);
    sandbox.line("build game --verify off").fails(3, &["art/a/two.tex"]);
    sandbox.write("game/art/a/two.tex", "broken");
    sandbox.line("build game").fails(1, &["cooking art/a/two.tex failed", "no picture"]);
    sandbox.write("game/art/a/two.tex", "fine");
    sandbox.write("game/art/a/two.ktx", "in the way");
    sandbox.line("build game").fails(2, &["art/a/two.tex", "would both be art/a/two.ktx"]);
}

#[test]
fn models_and_lists_bring_what_they_name() {
    let sandbox = Sandbox::new();
    let group =
        "[[group]]\nname = 'g'\ninclude = ['*.gltf', '*.obj', '*.map']\npack = 'separately'";
    sandbox.write("game/bundlefarm.toml", format!("sidecars = ['.refs']\n{group}"));
    sandbox.write(
        "game/a.gltf",
        r#"{"buffers": [{"uri": "a.bin"}], "images": [{"uri": "art/a%20b.png"}]}"#,
    );
    sandbox.write("game/b.obj", "mtllib b.mtl\r\n");
    sandbox.write("game/b.mtl", "map_Kd art\\skin.png\r\n");
    for file in ["a.bin", "art/a b.png", "art/skin.png", "art/sky.png", "art/later.png", "c.map"] {
        sandbox.write(&format!("game/{file}"), file);
    }
    let list = "# Sky\r\n\r\n art\\sky.png\r\nSoft: /art/later.png\r\ngone.png\r\n";
    let utf16 = format!("\u{feff}{list}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [utf16, list.as_bytes().to_vec()] {
        sandbox.write("game/c.map.REFS", saved);
        let plan = sandbox.line_json("plan game", 0);
        assert_eq!(assets(&plan, "g/a.gltf"), ["a.bin", "a.gltf", "art/a b.png"]);
        assert_eq!(assets(&plan, "g/b.obj"), ["art/skin.png", "b.mtl", "b.obj"]);
        assert_eq!(assets(&plan, "g/c.map"), ["art/sky.png", "c.map"]);
    }
    let lint = sandbox.line("lint game").exits(0).stdout;
    assert!(lint.contains("gone.png, in line 5 of c.map.REFS"), "{lint}");
    for (list, words) in [("\n../up.png", "on line 2, which is not in"), ("sfot: a.bin", "line 1")]
    {
        sandbox.write("game/c.map.REFS", list);
        sandbox.line("plan game").fails(2, &["c.map.REFS", words]);
    }
}

#[test]
fn a_scanner_runs_once_for_each_content() {
    let sandbox = Sandbox::new();
    let config = "[[scanner]]\nsuffixes = ['map']\ncommand = ['sh', 'scan.sh']\n\
                  [[group]]\nname = 'g'\ninclude = ['*.map']";
    sandbox.write("game/bundlefarm.toml", config);
    sandbox.write("game/scan.sh", "echo \"$1\" >> ../runs; cat \"$1\"");
    for (file, text) in [("a.map", "one.png"), ("-b.MAP", ""), ("one.png", "1"), ("two.png", "2")] {
        sandbox.write(&format!("game/{file}"), text);
    }
    let planned = || assets(&sandbox.line_json("plan game", 0), "g").join(" ");
    assert_eq!((planned(), runs(&sandbox).len()), ("-b.MAP a.map one.png".into(), 2));
    sandbox.write("game/-b.MAP", "");
    sandbox.write("game/a.map", "two.png");
    assert_eq!(
        (planned(), runs(&sandbox)),
        ("-b.MAP a.map two.png".into(), vec!["./a.map".into()])
    );
    sandbox.write("game/scan.sh", "echo unknown format >&2; exit 4");
    sandbox.line("plan game").fails(2, &["the scanner failed on -b.MAP: unknown format"]);
}

#[test]
fn another_engine_refuses_cook_rules() {
    let sandbox = Sandbox::new();
    let project = sandbox.copy_example("game");
    write(&project.join("bundlefarm.toml"), COOKING);
    sandbox.line("plan game").fails(2, &["`sidecars` is for engine = \"files\""]);
}

#[test]
fn findings_in_what_ships_come_first_and_name_their_field() {
    let sandbox = Sandbox::new();
    sandbox.write("game/bundlefarm.toml", "[[group]]\nname = 'g'\ninclude = ['z.gltf']");
    for name in ["a", "z"] {
        let model = "{\n\"images\": [{\n\"uri\": \"gone.png\"}]}";
        sandbox.write(&format!("game/{name}.gltf"), model);
    }
    let lint = sandbox.line_json("lint game --code missing-reference", 0);
    let findings = lint["findings"].as_array().unwrap();
    assert_eq!(Vec::from_iter(findings.iter().map(|it| &it["path"])), ["z.gltf", "a.gltf"]);
    assert_eq!(strings(&findings[0]["details"]), ["gone.png, in uri on line 3"]);
}

#[test]
#[ignore = "needs python3"]
fn one_source_is_cooked_for_each_variant() {
    let sandbox = cooking();
    let mut config = COOKING[COOKING.find("[builder").unwrap()..].to_owned();
    for (name, size) in [("hd", 8), ("sd", 2)] {
        let both = format!("include = ['art/b/*']\nvariant = 'quality={name}'");
        config += &format!(
            "[[group]]\nname = '{name}'\n{both}\nfallback = {}\n\
             [[cook]]\n{both}\nbuilder = 'convert'\noptions.size = {size}\n",
            name == "sd"
        );
    }
    sandbox.write("game/bundlefarm.toml", &config);
    sandbox.line("build game --out out").exits(0);
    assert_eq!(entries(&sandbox, "hd"), [pair("art/b/three.tex", r#"B/THREE{"size": 8}"#)]);
    assert_eq!(entries(&sandbox, "sd"), [pair("art/b/three.tex", r#"B/THREE{"size": 2}"#)]);
    sandbox.write("game/bundlefarm.toml", config.replace("sd'\nbuilder", "ds'\nbuilder"));
    sandbox.line("plan game").fails(2, &["no group has the variant quality=ds"]);
}
