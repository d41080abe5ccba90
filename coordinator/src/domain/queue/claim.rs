//! Which of the ready tasks of built-in formats a worker gets.

use crate::domain::ids::TaskId;

/// A shard ends at either limit: enough to spread a claim's cost, too little to hold up a build.
pub const MAX_TASKS: usize = 256;
const MAX_BYTES: i64 = 16 << 20;
/// How many ready tasks [`choose`] must see to tell whether work is scarce.
pub const CANDIDATES: usize = 2 * MAX_TASKS;

/// With no more ready tasks than this, what a build waits for is its rounds of claims and reports.
pub const SCARCE: usize = 16;
/// A shorter chain costs few rounds.
const LEAST_CARRIED: usize = 8;

pub struct Candidate {
    pub id: TaskId,
    pub cost: i64,
    pub failures: i32,
}

/// A task that waits only for the task `after`.
pub struct Link {
    pub id: TaskId,
    pub after: TaskId,
    pub cost: i64,
}

/// The first tasks, up to the limits and to a share that leaves work for the other workers.
pub fn choose(ready: &[Candidate], peers: usize) -> Vec<TaskId> {
    let scarce = ready.len() < CANDIDATES;
    let share = if scarce { ready.len().div_ceil(peers + 1).min(MAX_TASKS) } else { MAX_TASKS };
    let (mut chosen, mut bytes) = (Vec::new(), 0_i64);
    for task in ready.iter().take(share) {
        // A task that has failed before goes alone, so that it takes no others down with it.
        let alone = task.failures > 0;
        bytes = bytes.saturating_add(task.cost);
        if !chosen.is_empty() && (alone || bytes > MAX_BYTES) {
            break;
        }
        chosen.push(task.id);
        if alone {
            break;
        }
    }
    chosen
}

/// Adds the chains that start with chosen tasks, so that a level costs no round of its own. A
/// built-in writer reads no other bundle. Each link comes after the one that it waits for.
pub fn carry_chains(chosen: &mut Vec<TaskId>, ready: &[Candidate], links: &[Link]) {
    let own = chosen.len();
    let mut bytes = ready[..own].iter().fold(0_i64, |sum, task| sum.saturating_add(task.cost));
    for link in links {
        let more = bytes.saturating_add(link.cost);
        if chosen.len() < MAX_TASKS
            && more <= MAX_BYTES
            && chosen.contains(&link.after)
            && !chosen.contains(&link.id)
        {
            chosen.push(link.id);
            bytes = more;
        }
    }
    if chosen.len() - own < LEAST_CARRIED {
        chosen.truncate(own);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(tasks: &[(i64, i32)], peers: usize) -> Vec<i64> {
        let candidate = |(id, &(cost, failures))| Candidate { id: TaskId(id), cost, failures };
        let candidates: Vec<_> = (0..).zip(tasks).map(candidate).collect();
        choose(&candidates, peers).iter().map(|id| id.0).collect()
    }

    #[test]
    fn a_shard_leaves_work_for_other_workers() {
        assert_eq!(chosen(&[(1, 0); 5], 1), [0, 1, 2]);
        assert_eq!(chosen(&[(1, 0); 2 * MAX_TASKS], 9).len(), MAX_TASKS);
    }

    #[test]
    fn a_long_chain_is_carried_up_to_its_first_gap() {
        let carried = |links: Vec<i64>| {
            let link = |id| Link { id: TaskId(id), after: TaskId(id - 1), cost: 1 };
            let (mut chosen, first) =
                (vec![TaskId(0)], Candidate { id: TaskId(0), cost: 1, failures: 0 });
            carry_chains(&mut chosen, &[first], &Vec::from_iter(links.into_iter().map(link)));
            chosen.len()
        };
        assert_eq!(carried((1..4).collect()), 1);
        assert_eq!(carried((1..30).filter(|&id| id != 20).collect()), 20);
        assert_eq!(carried((1..1000).collect()), MAX_TASKS);
    }

    #[test]
    fn large_and_failing_tasks_go_alone() {
        assert_eq!(chosen(&[(1 << 30, 0), (1, 0)], 0), [0]);
        assert_eq!(chosen(&[(1, 1), (1, 0)], 0), [0]);
        assert_eq!(chosen(&[(1, 0), (1, 1), (1, 0)], 0), [0]);
    }
}
