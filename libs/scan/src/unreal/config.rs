//! The project's text files: ini layers for one platform, and collections.

use std::collections::HashMap;

use bundlefarm_model::AssetPath;

use super::ini::Ini;
use super::layout::{Mounts, ini_platform, is_any_of};
use crate::ScanError;
use crate::error::ParseError;
use crate::project::Project;
use crate::walk::FileEntry;

pub(super) const ASSET_MANAGER: &str = "/Script/Engine.AssetManagerSettings";
pub(super) const PACKAGING: &str = "/Script/UnrealEd.ProjectPackagingSettings";

/// The engine's own layer is in no checkout. A project takes these out with `-` lines.
fn base_game() -> String {
    let scan = |name: &str, class: &str, folder: &str| {
        format!(
            "+PrimaryAssetTypesToScan=(PrimaryAssetType={name},AssetBaseClass=/Script/Engine.{class},\
             bHasBlueprintClasses=False,bIsEditorOnly=True,Directories=((Path={folder})),\
             SpecificAssets=,Rules=(Priority=-1,ChunkId=-1,bApplyRecursively=True,CookRule=Unknown))"
        )
    };
    let labels = scan("PrimaryAssetLabel", "PrimaryAssetLabel", "/Game");
    format!("[{ASSET_MANAGER}]\n{}\n{labels}", scan("Map", "World", "/Game/Maps"))
}

pub(super) struct Config {
    pub game: Ini,
    pub engine: Ini,
    /// The switches for encryption and signing, without the keys.
    crypto: Ini,
    /// Each plugin's own file, which layers with nothing.
    pub plugins: Vec<Ini>,
    pub collections: Vec<(AssetPath, String)>,
}

pub(super) fn is_config(path: &AssetPath) -> bool {
    is_any_of(path.extension(), &["collection"])
        || (is_any_of(path.extension(), &["ini"])
            && path.folder().split('/').any(|name| is_any_of(name, &["Config"])))
}

/// The editor writes UTF-16 as soon as a file holds a character outside ASCII.
pub(super) fn decode(bytes: &[u8]) -> Result<String, String> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    match text.contains('\0') {
        true => Err("is not text; save it as UTF-8, or as UTF-16 with a byte-order mark".into()),
        false => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
    }
}

/// The stat cache keeps this text, and must not keep a key. Lines keep their numbers.
fn without_keys(path: &AssetPath, text: String) -> String {
    let name = path.file_name().to_ascii_lowercase();
    if !name.ends_with("crypto.ini") && !name.ends_with("encryption.ini") {
        return text;
    }
    let is_switch = |line: &str| {
        let key = line.trim_start().to_ascii_lowercase();
        ["[", "<", "bencrypt", "benable", "signpak", "encryptpak"]
            .iter()
            .any(|it| key.starts_with(it))
    };
    text.lines().flat_map(|line| [if is_switch(line) { line } else { "" }, "\n"]).collect()
}

impl Config {
    pub fn read(
        project: &mut Project,
        mut files: Vec<FileEntry>,
        mounts: &Mounts,
        platform: &str,
    ) -> Result<Self, ScanError> {
        let platform = ini_platform(platform);
        let layers = |kind: &str| {
            vec![
                format!("config/default{kind}.ini"),
                format!("config/{platform}/{platform}{kind}.ini"),
                format!("platforms/{platform}/config/{platform}{kind}.ini"),
            ]
        };
        let (game, engine) = (layers("game"), layers("engine"));
        let restricted = ["noredist", "notforlicensees"]
            .into_iter()
            .flat_map(|folder| [format!("config/{folder}"), format!("restricted/{folder}/config")]);
        let mut crypto = [layers("encryption"), layers("crypto")].concat();
        crypto.extend(restricted.map(|folder| format!("{folder}/defaultcrypto.ini")));
        let own_files = |(name, folder): (&str, &str)| {
            let file = |layer| format!("{folder}config/{layer}{}.ini", name.to_lowercase());
            vec![file("base"), file("default")]
        };
        let plugins: Vec<_> = mounts.plugins().into_iter().map(own_files).collect();
        let is_collection = |path: &AssetPath| !is_any_of(path.extension(), &["ini"]);
        files.retain(|file| {
            let path = file.path.as_str().to_lowercase();
            is_collection(&file.path)
                || plugins
                    .iter()
                    .chain([&game, &engine, &crypto])
                    .any(|layers| layers.contains(&path))
        });

        let texts = project.read(&files, |path, content| match content.is_lfs_pointer() {
            true => Err(ParseError::Bad("is a Git LFS pointer; run `git lfs pull`".into())),
            false => Ok(without_keys(path, decode(content.whole()?).map_err(ParseError::Bad)?)),
        })?;
        let texts = files.into_iter().zip(texts).map(|(file, text)| (file.path, text.parsed));
        let (collections, inis): (Vec<_>, Vec<_>) =
            texts.partition(|(path, _)| is_collection(path));
        let inis: HashMap<_, _> =
            inis.iter().map(|it| (it.0.as_str().to_lowercase(), it)).collect();
        let layered = |base: &str, layers: &[String]| {
            let mut ini = Ini::default();
            ini.add(None, base)?;
            for (path, text) in layers.iter().filter_map(|layer| inis.get(layer)) {
                ini.add(Some(path), text)?;
            }
            Ok::<_, ScanError>(ini)
        };
        Ok(Self {
            game: layered(&base_game(), &game)?,
            engine: layered("", &engine)?,
            crypto: layered("", &crypto)?,
            plugins: plugins.iter().map(|own| layered("", own)).collect::<Result<_, _>>()?,
            collections,
        })
    }

    /// The first setting that asks for more than a plain pak, in words.
    pub fn protection(&self, packs_ini_files: bool) -> Result<Option<String>, ScanError> {
        const KEYS: &str = "/Script/CryptoKeys.CryptoKeysSettings";
        let settings = [
            (&self.crypto, KEYS, "bEnablePakSigning"),
            (&self.crypto, KEYS, "bEncryptAllAssetFiles"),
            (&self.crypto, KEYS, "bEncryptUAssetFiles"),
            (&self.crypto, KEYS, "bEncryptPakIndex"),
            (&self.crypto, KEYS, "bEncryptPakIniFiles"),
            // Where they were before 4.19. Later engines still read them.
            (&self.crypto, "Core.Encryption", "SignPak"),
            (&self.crypto, "Core.Encryption", "EncryptPak"),
            (&self.game, PACKAGING, "bEncryptPakIndex"),
            (&self.game, PACKAGING, "bEncryptIniFiles"),
        ];
        for (ini, section, key) in settings {
            if ini.flag(section, key)? == Some(true) && (packs_ini_files || !key.contains("Ini")) {
                return Ok(Some(format!("the project sets {key} under [{section}]")));
            }
        }
        Ok(None)
    }

    /// A packaging setting's folders as the engine names them, in lower case.
    pub fn folders(&self, key: &str) -> Result<Vec<String>, ScanError> {
        let values = self.game.values(PACKAGING, key)?;
        let paths = values.iter().map(|value| value.text_of("Path"));
        Ok(paths.filter(|path| !path.is_empty()).map(content_path).collect())
    }
}

/// A path in a setting, in lower case. One that names no mount is below `/Game`.
pub(super) fn content_path(path: &str) -> String {
    let path = path.replace("\\\\", "/").replace('\\', "/").to_lowercase();
    if path.starts_with('/') { path } else { format!("/game/{path}") }
}
