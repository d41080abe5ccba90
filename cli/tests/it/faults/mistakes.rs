//! What people do wrong during a seeded run, and the imports that must outlive it.

use bundlefarm::local::Postgres;

use super::rig::{COORDINATORS, Rig, lasting_address, start_postgres};
use super::stores::{assert_import, import};
use crate::support::*;

const BRANCHES: [&str; 2] = ["main", "pr-7"];

/// A command that runs beside the faults, and the exit codes that it may end with.
struct Errand(Running, &'static [i32]);

/// A coordinator on an old copy of the database, and a collection that is asked of it.
struct Drill {
    coordinator: Running,
    collector: Running,
    address: String,
}

pub struct Mistakes {
    /// The build of each branch.
    imports: [String; 2],
    /// A copy of the database's files, which nothing but the store tells from the original.
    snapshot: Option<Postgres>,
    errands: Vec<Errand>,
    asked: u64,
    drill: Option<Drill>,
    pub drills_refused: u64,
}

impl Mistakes {
    pub fn prepare(rig: &mut Rig) -> Self {
        wait_for_the_farm(rig);
        // A copy with no project would have no collection to withhold.
        import(&rig.sandbox, "--project imported --branch early", "early");
        rig.copy_database("drill");
        wait_for_the_farm(rig);
        let Rig { sandbox, database, .. } = &*rig;
        let imports = BRANCHES.map(|branch| {
            import(sandbox, &format!("--project imported --branch {branch}"), branch)
        });
        sandbox.json(&["pin", &imports[1]]);
        database.rows(
            "UPDATE builds SET finished_at = now() - interval '40 days' WHERE rules_digest IS NULL",
        );
        let object = "SELECT object FROM outputs JOIN build_rows USING (run_id) WHERE build_id =";
        let object = database.rows(&format!("{object} {}", imports[0])).remove(0);
        let snapshot = Some(start_postgres(&sandbox.path("drill")));
        rig.import = Some((object, zip_of(&[("file", BRANCHES[0].as_bytes())])));
        Self { imports, snapshot, errands: Vec::new(), asked: 0, drill: None, drills_refused: 0 }
    }

    /// While its object is away, so that the farm takes it for lost.
    pub fn ask_for_the_import(&mut self, rig: &Rig, by_fsck: bool) {
        self.asked += 1;
        let out = format!("asked{}", self.asked);
        let command = match by_fsck {
            true => vec!["fsck", "--project=imported"],
            false => vec!["download", &self.imports[0], &out],
        };
        self.errands.push(Errand(rig.sandbox.start(&command), &[0, 1, 4]));
    }

    pub fn mistype_the_store(&mut self, rig: &Rig) {
        let store = format!("{}/mistyped", rig.store_url());
        let coordinator = rig.coordinator("127.0.0.1:0", &rig.database.url, &store);
        self.errands.push(Errand(coordinator, &[4]));
    }

    /// False if one is under way.
    pub fn start_a_drill(&mut self, rig: &Rig) -> bool {
        let Some(snapshot) = self.snapshot.as_ref().filter(|_| self.drill.is_none()) else {
            return false;
        };
        let address = lasting_address();
        let coordinator = rig.coordinator(&address, snapshot.url(), &rig.store_url());
        self.drill = Some(Drill { coordinator, collector: collect_all(rig, &address), address });
        true
    }

    pub fn tend(&mut self, rig: &Rig) {
        for Errand(command, codes) in self.errands.extract_if(.., |it| it.0.ended().is_some()) {
            let outcome = command.finish();
            assert!(outcome.code.is_some_and(|code| codes.contains(&code)), "{outcome:?}");
        }
        let Some(mut drill) = self.drill.take_if(|drill| drill.collector.ended().is_some()) else {
            return;
        };
        let outcome = drill.collector.finish();
        if outcome.code != Some(4) {
            assert!(outcome.exits(0).json()["withheld"].is_string(), "a drill has collected");
            self.drills_refused += 1;
        } else if drill.coordinator.ended().is_none() {
            drill.collector = collect_all(rig, &drill.address);
            self.drill = Some(drill);
        }
    }

    pub fn are_over(&self) -> bool {
        self.errands.is_empty() && self.drill.is_none()
    }

    pub fn check(&self, rig: &Rig) {
        for (id, branch) in self.imports.iter().zip(BRANCHES) {
            assert_import(&rig.sandbox, id, branch);
        }
        rig.sandbox.json(&["fsck", "--project=imported"]);
    }
}

fn wait_for_the_farm(rig: &mut Rig) {
    let mut answers = 0;
    eventually("every coordinator to answer", || {
        rig.restart_the_dead(&[]);
        answers = if rig.sandbox.run(&["builds"]).code == Some(0) { answers + 1 } else { 0 };
        (answers >= COORDINATORS).then_some(())
    });
}

fn collect_all(rig: &Rig, address: &str) -> Running {
    let options = ["--json", "--keep=0s", "--keep-last=0", "--grace=0s", "--imports"];
    rig.sandbox.start(&[&["gc", "--server", &format!("http://{address}")], &options[..]].concat())
}

impl Drop for Mistakes {
    fn drop(&mut self) {
        self.drill = None;
        if let Some(snapshot) = self.snapshot.take() {
            block_on(snapshot.stop());
        }
    }
}
