//! The ways in which a Unity asset needs another whose guid it does not hold, and the reverse.

use bundlefarm_model::EdgeKind;
use bundlefarm_scan::Scan;

use crate::fixture::{Fixture, YAML_HEADER, asset, guid, pointer, targets, yaml};

/// The file names of what an asset pulls in.
fn needs<'a>(scan: &'a Scan, path: &str) -> Vec<&'a str> {
    let edges = scan.graph.edges_from(scan.graph.find(&format!("Assets/{path}")).unwrap()).iter();
    let pulling = edges.filter(|edge| edge.kind != EdgeKind::Soft);
    pulling.map(|edge| scan.graph[edge.to].path.file_name()).collect()
}

fn with_assets(names: &str) -> Fixture {
    let project = Fixture::unity();
    names.split(' ').for_each(|name| project.asset(name, ""));
    project
}

#[test]
fn shaders_need_their_includes_however_they_are_spelled_and_saved() {
    let code = r#"Shader "Fx/Water" { SubShader { Pass { HLSLPROGRAM
        #include "near.cginc"
        #  include_with_pragmas "../Lib/UP.hlsl" // the file is in lower case
        #include "Assets\Lib\top.h"
        #include "Packages/com.studio.fx/noise.hlsl"
        #include "Packages/com.unity.render-pipelines.core/Common.hlsl"
        #include "UnityCG.cginc"
        #include "Assets/gone.hlsl"
        // #include "unused.cginc"
        /* #include "unused.cginc" */
        ENDHLSL } } }"#;
    for text in [code.to_owned(), format!("\u{feff}{}", code.replace('\n', "\r\n"))] {
        let project = with_assets("Fx/unused.cginc Lib/up.hlsl Lib/top.h Lib/deep.hlsl");
        project.asset("Fx/Water.shader", text);
        project.asset("Fx/near.cginc", "#include \"../Lib/deep.hlsl\"");
        project.asset(
            "Fx/a.shadergraph",
            r##"{"m_FunctionBody": "#include \"Assets/Lib/up.hlsl\"\n"}"##,
        );
        project.write("Packages/Fx/package.json", r#"{"name": "com.studio.fx"}"#);
        project.write("Packages/Fx/noise.hlsl", "");
        let scan = project.scan();
        assert_eq!(
            needs(&scan, "Fx/Water.shader"),
            ["near.cginc", "top.h", "up.hlsl", "noise.hlsl"]
        );
        assert_eq!(needs(&scan, "Fx/near.cginc"), ["deep.hlsl"]);
        assert_eq!(needs(&scan, "Fx/a.shadergraph"), ["up.hlsl"]);
        let missing: Vec<_> = scan.graph.unresolved().map(|(_, it)| it.path.clone()).collect();
        assert_eq!(missing, ["Assets/gone.hlsl".parse().ok()]);
    }
}

#[test]
fn shaders_need_the_shaders_that_they_name() {
    let project = Fixture::unity();
    for (file, name) in [("a", "Lib/Rim Light"), ("b", "Cheap"), ("c", "Hidden/Add"), ("d", "Off")]
    {
        project
            .asset(&format!("{file}.shader"), format!("// Shader \"x\"\nshader \"{name}\" {{}}"));
    }
    project.asset("Glow.shadergraph", r#"{"m_Path": "Shader Graphs"}"#);
    let code = r#"Shader "Toon" { SubShader { UsePass "Lib/Rim Light/MAIN" UsePass "Shader Graphs/Glow/P" }
        Dependency "AddPassShader" = "Hidden/Add" FallBack "Cheap" Fallback Off Fallback "Diffuse" }"#;
    project.asset("Toon.shader", code);
    let expected = ["Glow.shadergraph", "a.shader", "b.shader", "c.shader"];
    assert_eq!(needs(&project.scan(), "Toon.shader"), expected);
}

#[test]
fn materials_with_the_same_keywords_look_alike() {
    let project = Fixture::unity();
    let fields = [
        "  m_ValidKeywords:\n  - A\n  - B\n  m_InvalidKeywords: []\n  m_Color: 1\n",
        "  m_ValidKeywords:\r\n  - B\r\n  - A\r\n  m_Color: 2\r\n",
        "  m_ValidKeywords:\n  - A\n",
        "  m_ShaderKeywords: A\n    B\n",
        "  m_ShaderKeywords: A\n",
        "  m_EnableInstancingVariants: 1\n",
        "  m_ShaderKeywords: \n  m_Color: 1\n",
    ];
    for (number, fields) in fields.iter().enumerate() {
        project.asset(&format!("{number}.mat"), yaml(fields));
    }
    project.asset("font.asset", yaml(&format!("  m_Shader: {}\n{}", pointer("s"), fields[2])));
    let scan = project.scan();
    let keywords =
        |name: &str| asset(&scan, &format!("Assets/{name}")).facts.unity.as_ref()?.keywords;
    let all: Vec<_> = (0..fields.len()).map(|number| keywords(&format!("{number}.mat"))).collect();
    let first_alike: Vec<_> =
        all.iter().filter_map(|one| all.iter().position(|it| it == one)).collect();
    assert_eq!(first_alike, [0, 0, 2, 3, 4, 5, 6]);
    assert_eq!((all[6], keywords("font.asset")), (None, all[2]));
}

fn with_sprites(packer: u8) -> Fixture {
    let project = with_assets("one.png Ui/a.png Ui/Deep/b.psd Ui/plain.png Ui2/c.png");
    for name in ["one.png", "Ui/a.png", "Ui/Deep/b.psd", "Ui2/c.png"] {
        let tag = if name.starts_with("Ui/") { "hud" } else { "" };
        project.meta(name, &format!("  textureType: 8\n  spritePackingTag: {tag}\n"));
    }
    project.meta("Ui", "");
    let packables = format!("  packables:\n  - {}\n  - {}\n", pointer("one.png"), pointer("Ui"));
    project.asset("hud.spriteatlasv2", yaml(&packables));
    let settings =
        format!("{YAML_HEADER}--- !u!159 &1\nEditorSettings:\n  m_SpritePackerMode: {packer}\n");
    project.write("ProjectSettings/EditorSettings.asset", settings);
    project
}

#[test]
fn a_sprite_needs_the_atlas_that_packs_it_or_its_folder() {
    let project = with_sprites(5);
    let scan = project.scan();
    for sprite in ["one.png", "Ui/a.png", "Ui/Deep/b.psd"] {
        assert_eq!(needs(&scan, sprite), ["hud.spriteatlasv2"], "{sprite}");
    }
    assert!(needs(&scan, "Ui/plain.png").is_empty() && needs(&scan, "Ui2/c.png").is_empty());

    project.meta("hud.spriteatlasv2", "  bindAsDefault: 0\n");
    let variant =
        format!("  m_MasterAtlas: {}\n  bindAsDefault: 1\n", pointer("hud.spriteatlasv2"));
    project.asset("small.spriteatlas", yaml(&variant));
    assert_eq!(
        targets(&project.scan(), "a.png"),
        ["hud.spriteatlasv2 soft", "small.spriteatlas hard"]
    );
}

#[test]
fn the_packer_may_be_off_or_go_by_tags() {
    assert!(needs(&with_sprites(0).scan(), "Ui/a.png").is_empty());
    let scan = with_sprites(2).scan();
    assert_eq!([needs(&scan, "Ui/a.png"), needs(&scan, "Ui/Deep/b.psd")], [["b.psd"], ["a.png"]]);
    assert!(needs(&scan, "one.png").is_empty());
}

#[test]
fn what_only_the_editor_follows_pulls_nothing_in() {
    let project = with_assets("font.ttf mark.png button.png preview.fbx");
    let (font, mark, button) = (pointer("font.ttf"), pointer("mark.png"), pointer("button.png"));
    project.asset("static.asset", yaml(&format!("  m_SourceFontFile_EditorRef: {font}\n")));
    let both = format!("  m_SourceFontFile_EditorRef: {font}\n  m_SourceFontFile: {font}\n");
    project.asset("dynamic.asset", yaml(&both));
    let icons =
        format!("  m_Icon: {mark}\r\n  m_NavMeshLayer: 0\r\n  m_Icon: {button}\r\n  m_Size: 1");
    project.asset("a.prefab", yaml(&icons));
    let mesh = format!(
        r#"{{\"mesh\":{{\"fileID\":-3185056376471686388,\"guid\":\"{}\"}}}}"#,
        guid("preview.fbx")
    );
    project.asset("a.shadergraph", format!("{{\n\"m_SerializedMesh\": \"{mesh}\"\n}}"));
    let scan = project.scan();
    assert!(needs(&scan, "static.asset").is_empty() && needs(&scan, "a.shadergraph").is_empty());
    assert_eq!(
        [needs(&scan, "dynamic.asset"), needs(&scan, "a.prefab")],
        [["font.ttf"], ["button.png"]]
    );
    assert_eq!(targets(&scan, "static.asset"), ["font.ttf hard"], "as the file states it");
}

#[test]
fn a_model_finds_textures_and_materials_by_name() {
    let string =
        |text: &str| [b"S", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()].concat();
    let binary = [
        b"Kaydara FBX Binary  \0".to_vec(),
        string("Hull\0\x01Material"),
        b"RelativeFilename".to_vec(),
        string("D:\\art\\wood.tga"),
    ];
    let text = "Material: 1, \"Material::Hull\", \"\" {}\nRelativeFilename: \"../wood.tga\"\n";
    let remap =
        "  externalObjects:\n  - first:\n      type: UnityEngine:Material\n      name: Hull\n";
    for model in [binary.concat(), text.into()] {
        let project = with_assets(
            "A/wood.png Art/Textures/Wood.png Art/Materials/Hull.mat Art/Materials/wood.mat",
        );
        project.asset("Art/Ships/ship.FBX", model);
        for (settings, expected) in [
            ("    materialLocation: 1\n", &["Art/Textures/Wood.png"][..]),
            ("    materialLocation: 0\n    materialName: 1\n", &["Art/Materials/Hull.mat"]),
            ("    materialSearch: 1\n", &["Art/Materials/Hull.mat", "Art/Materials/wood.mat"]),
            ("    materialLocation: 0\n    materialSearch: 0\n", &[]),
            ("    materialImportMode: 0\n", &[]),
            (remap, &[]),
        ] {
            project.meta("Art/Ships/ship.FBX", settings);
            let scan = project.scan();
            let found: Vec<_> = scan.stated_edges().map(|(_, to, _)| &to.as_str()[7..]).collect();
            assert_eq!(found, expected, "{settings}");
        }
    }
}

#[test]
fn open_formats_and_ui_documents_name_files_by_path() {
    let project =
        with_assets("wood.png ship.bin Ui/Resources/Icons/star.png Resources/row.uxml star.png");
    project.asset("a.obj", "# a ship\r\nmtllib a.mtl\r\nv 0 0 0\r\n");
    project.asset("a.mtl", "newmtl hull\nmap_Bump -bm 0.5 wood.png\nmap_Ks C:\\lost.png\n");
    project.asset("a.dae", "<image><init_from>./wo%6Fd.png</init_from></image>");
    project
        .asset("a.gltf", r#"{"images": [{"uri": "wood.png"}], "buffers": [{"uri": "ship.bin"}]}"#);
    project.asset("a.uss", ".a { x: resource('Icons/star'); y: resource(\"Builtin/none\") }");
    project.asset("a.uxml", "<Template path=\"row.uxml\" name=\"row\"/>");
    let scan = project.scan();
    let found = ["obj", "mtl", "dae", "gltf", "uss", "uxml"]
        .map(|it| needs(&scan, &format!("a.{it}")).join(" "));
    assert_eq!(
        found,
        ["a.mtl", "wood.png", "wood.png", "ship.bin wood.png", "star.png", "row.uxml"]
    );
    assert_eq!(scan.stats.unresolved_refs, 0);
}

#[test]
fn project_settings_may_be_json() {
    let project = with_assets("profile.asset");
    let json = format!("\u{feff}{{\"m_Profile\": {{\"guid\": \"{}\"}}}}", guid("profile.asset"));
    project.write("ProjectSettings/XRSettings.asset", json);
    let scan = project.scan();
    assert_eq!((scan.warnings.len(), scan.settings.entry_points.len()), (0, 1));
}

#[test]
fn native_plug_ins_do_not_ship() {
    let project = with_assets(
        "Plugins/Android/AndroidManifest.xml Plugins/libz.so.1.2 Plugins/Ads.Framework/a.png \
         Plugins/iOS/View.xib Plugins/Sdk/logo.png Plugins/Tween/logo.png also.png",
    );
    for name in ["Plugins/iOS/View.xib", "Plugins/Sdk"] {
        project.write(
            &format!("Assets/{name}.meta"),
            format!("guid: {}\nPluginImporter:\n", guid(name)),
        );
    }
    let scan = project.scan();
    let ships = scan.graph.assets().iter().filter(|asset| asset.ships);
    let ships: Vec<_> = ships.map(|asset| &asset.path.as_str()[7..]).collect();
    assert_eq!(ships, ["Plugins/Tween/logo.png", "also.png"]);
}

#[cfg(unix)]
#[test]
fn a_package_that_cannot_be_looked_into_is_named() {
    for (link, target) in [("art", "../nowhere"), ("art", "art"), ("art/package.json", "nowhere")] {
        let (project, link) = (Fixture::unity(), format!("Packages/{link}"));
        std::fs::create_dir_all(project.path(&link).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, project.path(&link)).unwrap();
        assert!(project.error().starts_with(&link), "{}", project.error());
    }
    let project = Fixture::unity();
    project.write("Shared/art/package.json", "{}");
    let manifest = r#"{"dependencies": {"a": "file:../Shared/art", "b": "file:../b", "c": "1"}}"#;
    project.write("Packages/manifest.json", manifest);
    let [a, b] = &project.scan().warnings[..] else { panic!() };
    assert!(a.contains("takes a from ../Shared/art, which is not scanned"), "{a}");
    assert!(b.ends_with("takes b from ../b, which holds no package"), "{b}");
}
