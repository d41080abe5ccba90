//! Which assets a generated project has, and which use which. For each ten assets there are
//! about fifty references and, under the default plan, one bundle.

use std::f64::consts::TAU;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::{Blueprint, Item, Kind, guid_of};

const CHARACTERS_PER_LEVEL: usize = 40;
const CHARACTERS_PER_CYCLE: usize = 4;

struct Builder {
    items: Vec<Item>,
    rng: SmallRng,
}

struct Library {
    scripts: Vec<usize>,
    shaders: Vec<usize>,
    materials: Vec<usize>,
    props: Vec<usize>,
}

impl Blueprint {
    /// At least `assets` assets, and at most a character and a level more.
    pub fn new(assets: usize, seed: u64) -> Self {
        let mut builder = Builder { items: Vec::new(), rng: SmallRng::seed_from_u64(seed) };
        let library = builder.library(assets);
        let mut characters = Vec::new();
        while builder.items.len() < assets {
            characters.push(builder.character(characters.len(), &library));
            if characters.len() % CHARACTERS_PER_LEVEL == 0 {
                builder.level(&characters, &library);
            }
        }
        Self { items: builder.items, seed }
    }

    /// Prefabs that each use the one before.
    pub fn chain(depth: usize) -> Self {
        let mut builder = Builder { items: Vec::new(), rng: SmallRng::seed_from_u64(0) };
        for link in 0..depth {
            builder.add(&format!("Chain/Link{link:07}"), Kind::Prefab, link.checked_sub(1));
        }
        Self { items: builder.items, seed: 0 }
    }
}

impl Builder {
    fn add(&mut self, name: &str, kind: Kind, uses: impl IntoIterator<Item = usize>) -> usize {
        let (extension, _, typical_size) = kind.traits();
        let path = format!("Assets/{name}.{extension}");
        // Log-normal, and as spread as real games' files of one kind: one in a hundred is over
        // fifty times the median.
        let radius = (-2.0 * (1.0 - self.rng.random::<f64>()).ln()).sqrt();
        let weight = typical_size * (1.7 * radius * (TAU * self.rng.random::<f64>()).cos()).exp();
        let uses = uses.into_iter().collect();
        self.items.push(Item { guid: guid_of(&path), path, kind, weight, uses });
        self.items.len() - 1
    }

    /// Favours the start of the list, which makes a few hubs and many that are seldom used.
    fn pick(&mut self, from: &[usize], count: usize) -> Vec<usize> {
        let mut one = || from[(self.rng.random::<f64>().powi(3) * from.len() as f64) as usize];
        (0..count).map(|_| one()).collect()
    }

    fn library(&mut self, assets: usize) -> Library {
        let numbered = |folder: &'static str, one_in: usize| {
            (0..assets.div_ceil(one_in).max(2)).map(move |number| {
                format!("Library/{folder}/Set{:03}/Item{number:06}", number / 100)
            })
        };
        let scripts: Vec<_> =
            numbered("Scripts", 40).map(|name| self.add(&name, Kind::Script, [])).collect();
        let shaders: Vec<_> =
            numbered("Shaders", 1000).map(|name| self.add(&name, Kind::Shader, [])).collect();
        let (mut materials, mut props) = (Vec::new(), Vec::new());
        for name in numbered("Surfaces", 80) {
            let mut uses = self.pick(&shaders, 1);
            uses.push(self.add(&name, Kind::Png, []));
            materials.push(self.add(&name, Kind::Material, uses));
        }
        for name in numbered("Props", 160) {
            let mut uses = [self.pick(&materials, 2), self.pick(&scripts, 2)].concat();
            uses.push(self.add(&name, Kind::Model, []));
            props.push(self.add(&name, Kind::Prefab, uses));
        }
        Library { scripts, shaders, materials, props }
    }

    /// Returns its main prefab.
    fn character(&mut self, number: usize, library: &Library) -> usize {
        let folder = format!("Characters/Cast{:03}/Character{number:06}", number / 100);
        let name = |part: &str| format!("{folder}/{part}");
        let albedo = self.add(&name("Art/Albedo"), Kind::Png, []);
        let normal = self.add(&name("Art/Normal"), Kind::Tga, []);
        let icon = self.add(&name("Art/Icon"), Kind::Png, []);
        let model = self.add(&name("Art/Body"), Kind::Model, []);
        let clip = self.add(&name("Art/Run"), Kind::Clip, []);
        let controller = self.add(&name("Moves"), Kind::Controller, [clip]);
        let [skin, cloth] = ["Art/Skin", "Art/Cloth"].map(|part| {
            let shader = self.pick(&library.shaders, 1);
            self.add(&name(part), Kind::Material, shader.into_iter().chain([albedo, normal]))
        });
        let mut prefab = |part: &str, own: &[usize]| {
            let scripts = self.pick(&library.scripts, 11);
            let (materials, props) =
                (self.pick(&library.materials, 3), self.pick(&library.props, 1));
            self.add(&name(part), Kind::Prefab, [own, &scripts, &materials, &props].concat())
        };
        let effect = prefab("Effect", &[cloth]);
        let weapon = prefab("Weapon", &[model, cloth, effect]);
        let main = prefab("Character", &[model, skin, cloth, controller, weapon, effect]);
        let script = self.pick(&library.scripts, 1);
        let data = self.add(&name("Stats"), Kind::Data, script.into_iter().chain([icon, main]));
        if number.is_multiple_of(CHARACTERS_PER_CYCLE) {
            self.items[main].uses.push(data);
        }
        main
    }

    fn level(&mut self, characters: &[usize], library: &Library) {
        let number = characters.len() / CHARACTERS_PER_LEVEL;
        let name = format!("Levels/Level{number:05}/Level");
        let cast = self.pick(&characters[characters.len() - CHARACTERS_PER_LEVEL..], 6);
        let uses = [cast, self.pick(&library.props, 30), self.pick(&library.scripts, 20)].concat();
        let scene = self.add(&name, Kind::Scene, uses);
        // Like Unity's LightingData, which points back at its scene.
        let lightmap = self.add(&name, Kind::Tga, []);
        let lighting = self.add(&name, Kind::Data, [scene, lightmap]);
        self.items[scene].uses.push(lighting);
    }
}
