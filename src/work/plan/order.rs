//! What makes a plan valid, and the order in which its steps run.

use std::collections::BTreeSet;

use crate::protocol::plan::{Plan, Step};
use crate::protocol::{Error, Result};

const MAX_STEPS: usize = 200;

/// The steps that are not `done`, each after those that it depends on and otherwise as listed.
/// Steps that can never start are left out.
pub fn remaining<'a>(
    plan: &'a Plan,
    done: &BTreeSet<u32>,
) -> impl Iterator<Item = &'a Step> + use<'a> {
    let mut done = done.clone();
    std::iter::from_fn(move || {
        let step = plan.steps.iter().find(|step| {
            !done.contains(&step.index) && step.depends_on.iter().all(|need| done.contains(need))
        })?;
        done.insert(step.index);
        Some(step)
    })
}

/// Refuses a plan that cannot run to its end. `done` holds steps that it may depend on.
pub fn check(plan: &mut Plan, done: &BTreeSet<u32>) -> Result<()> {
    if !(1..=MAX_STEPS).contains(&plan.steps.len()) {
        return Err(Error::invalid(format!(
            "steps: a plan has between 1 and {MAX_STEPS} steps"
        )));
    }
    let mut indexes = BTreeSet::new();
    for (at, step) in plan.steps.iter().enumerate() {
        if !indexes.insert(step.index) {
            return Err(fault(at, "index", "another step has this index"));
        }
        if step.description.trim().is_empty() {
            return Err(fault(at, "description", "must not be empty"));
        }
    }
    for (at, step) in plan.steps.iter_mut().enumerate() {
        step.depends_on.sort_unstable();
        step.depends_on.dedup();
        let is_unknown = |need: &&u32| !indexes.contains(*need) && !done.contains(*need);
        if let Some(need) = step.depends_on.iter().find(is_unknown) {
            return Err(fault(at, "dependsOn", &format!("there is no step {need}")));
        }
    }
    let mut reached = done.clone();
    reached.extend(remaining(plan, done).map(|step| step.index));
    let stuck = |step: &Step| !reached.contains(&step.index);
    match plan.steps.iter().position(stuck) {
        Some(at) => Err(fault(at, "dependsOn", "the dependencies form a cycle")),
        None => Ok(()),
    }
}

fn fault(at: usize, field: &str, why: &str) -> Error {
    Error::invalid(format!("steps[{at}].{field}: {why}"))
}
