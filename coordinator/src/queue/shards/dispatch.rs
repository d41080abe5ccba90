//! Serving all the workers that ask for a launch from one reading of the queue.

use std::cmp::Reverse;

use bundlefarm_proto::v1;
use sqlx::PgConnection;

use super::choose::{choose, must_wait};
use super::launch::launch;
use super::situation::{Batch, Situation};
use crate::Farm;
use crate::database::column;
use crate::error::Result;
use crate::queue::convoy::Convoy;
use crate::queue::leases::check_all_in;

/// Seats are farm-wide, so rounds take turns across coordinators.
const SEATS_LOCK: i64 = i64::from_be_bytes(*b"bf-seats");

type Answer = Result<Option<v1::Shard>>;

pub(crate) type Askers = Convoy<v1::Session, Answer>;

/// A worker whose round failed gets nothing, and asks again.
pub(crate) async fn claim(farm: &Farm, session: &v1::Session) -> Answer {
    let answer = farm.askers.ask(session.clone(), |sessions| round(farm, sessions));
    answer.await?.unwrap_or(Ok(None))
}

async fn round(farm: &Farm, sessions: Vec<v1::Session>) -> Result<Vec<Answer>> {
    let mut db = farm.pool.begin_with("BEGIN; SET LOCAL synchronous_commit = off").await?;
    sqlx::query("SELECT pg_advisory_xact_lock($1)").bind(SEATS_LOCK).execute(&mut *db).await?;
    let offers = check_all_in(&mut db, &Vec::from_iter(&sessions)).await?;
    let mut open: Vec<_> = Batch::all(&mut db).await?.into_iter().map(Reading::new).collect();
    let mut answers = Vec::new();
    for (session, offers) in sessions.iter().zip(offers) {
        answers.push(match offers {
            Ok(offers) => Ok(serve(&mut db, farm, &mut open, session, &offers).await?),
            Err(superseded) => Err(superseded),
        });
    }
    db.commit().await?;
    Ok(answers)
}

async fn serve(
    db: &mut PgConnection,
    farm: &Farm,
    open: &mut Vec<Reading>,
    session: &v1::Session,
    offers: &[String],
) -> Answer {
    // The most urgent first, then the project with the fewest launches or the longest wait.
    open.sort_by_key(|Reading { batch, .. }| {
        (Reverse(batch.priority), batch.project_launches, batch.last_launch, batch.build_id)
    });
    for at in 0..open.len() {
        let reading = &mut open[at];
        if !reading.batch.tools.iter().any(|tool| offers.contains(tool)) {
            continue;
        }
        let Some(secrets) = farm.lent_secrets.for_batch(db, &reading.batch).await? else {
            continue;
        };
        let chosen = reading.choose(db, &session.worker).await?;
        let Some(situation) = reading.situation.as_mut().filter(|_| !chosen.is_empty()) else {
            continue;
        };
        let tasks = column(&chosen, |&at| &situation.tasks[at]);
        let Some((id, shard)) = launch(db, farm, session, &reading.batch, &tasks, secrets).await?
        else {
            // What was read of it no longer holds, and the next round reads it anew.
            open.remove(at);
            return Ok(None);
        };
        situation.hand_over(&session.worker, &chosen);
        let (project, builder) = (reading.batch.project_id, reading.batch.builder.clone());
        for Reading { batch, situation, .. } in open {
            if batch.project_id == project {
                batch.project_launches += 1;
                batch.last_launch = Some(id);
            }
            if let Some(situation) = situation {
                situation.note_launch(&session.worker, batch.builder == builder);
            }
        }
        return Ok(Some(shard));
    }
    Ok(None)
}

/// A batch, of which each part is read when a choice first needs it.
struct Reading {
    batch: Batch,
    situation: Option<Situation>,
    has_tasks: bool,
    has_links: bool,
}

impl Reading {
    fn new(batch: Batch) -> Self {
        Self { batch, situation: None, has_tasks: false, has_links: false }
    }

    /// Positions in the situation.
    async fn choose(&mut self, db: &mut PgConnection, worker: &str) -> Result<Vec<usize>> {
        let situation = match &mut self.situation {
            Some(situation) => situation,
            unread => unread.insert(self.batch.situation(db).await?),
        };
        if must_wait(situation, worker) {
            return Ok(Vec::new());
        }
        if !std::mem::replace(&mut self.has_tasks, true) {
            self.batch.add_tasks(db, situation).await?;
        }
        let mut chosen = choose(situation, worker);
        if chosen.tasks.len() < chosen.limit {
            if !std::mem::replace(&mut self.has_links, true) {
                self.batch.link(db, &mut situation.tasks).await?;
            }
            chosen.add_dependants(&situation.tasks);
        }
        Ok(chosen.tasks)
    }
}
