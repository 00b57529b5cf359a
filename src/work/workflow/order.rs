//! Which nodes of a DAG may start. Nodes are numbered by their place in the plan.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::protocol::workflow::{NodeStatus, OnNodeFailure, Plan};

pub struct Dependencies {
    before: Vec<Vec<usize>>,
    after: Vec<Vec<usize>>,
}

impl Dependencies {
    pub fn of(plan: &Plan) -> Self {
        let places: HashMap<_, _> = plan.nodes().map(|node| &node.node_id).zip(0..).collect();
        let edges = plan.edges();
        let pairs = edges
            .iter()
            .filter_map(|edge| Some((*places.get(&edge.from)?, *places.get(&edge.to)?)));
        Self::new(plan.nodes().count(), pairs)
    }

    fn new(nodes: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let (mut before, mut after) = (vec![Vec::new(); nodes], vec![Vec::new(); nodes]);
        let mut seen = HashSet::new();
        for (from, to) in edges.into_iter().filter(|&edge| seen.insert(edge)) {
            before[to].push(from);
            after[from].push(to);
        }
        Self { before, after }
    }

    /// A node's direct dependencies, in the order declared.
    pub fn before(&self, node: usize) -> &[usize] {
        &self.before[node]
    }

    /// Everything that depends on `node`, directly or not.
    pub fn downstream(&self, node: usize) -> BTreeSet<usize> {
        let (mut found, mut unvisited) = (BTreeSet::new(), vec![node]);
        while let Some(next) = unvisited.pop() {
            unvisited.extend(self.after[next].iter().filter(|&&next| found.insert(next)));
        }
        found
    }

    pub fn node_in_cycle(&self) -> Option<usize> {
        let statuses = vec![NodeStatus::Pending; self.before.len()];
        let mut frontier = Frontier::new(self, &statuses, OnNodeFailure::Continue);
        while let Some(node) = frontier.start_next() {
            frontier.end(node, true);
        }
        // What is left is on a cycle or behind one, so a long enough walk upstream is on one.
        let is_stuck = |node: &usize| frontier.unmet[*node].is_some();
        let first = (0..statuses.len()).find(is_stuck);
        let upstream = |&node: &usize| self.before[node].iter().copied().find(is_stuck);
        std::iter::successors(first, upstream).nth(statuses.len())
    }
}

/// The progress of one attempt.
pub struct Frontier<'a> {
    dependencies: &'a Dependencies,
    on_failure: OnNodeFailure,
    /// For each node that has yet to start, how many of its dependencies have not ended.
    unmet: Vec<Option<usize>>,
    ready: BTreeSet<usize>,
    halted: bool,
}

impl<'a> Frontier<'a> {
    /// Nodes that are not pending have ended in an earlier attempt.
    pub fn new(
        dependencies: &'a Dependencies,
        statuses: &[NodeStatus],
        on_failure: OnNodeFailure,
    ) -> Self {
        let is_pending = |node: &&usize| statuses[**node] == NodeStatus::Pending;
        let unmet: Vec<_> = (0..statuses.len())
            .map(|node| {
                let waits_for = dependencies.before[node].iter().filter(is_pending);
                is_pending(&&node).then(|| waits_for.count())
            })
            .collect();
        let ready = (0..unmet.len()).filter(|&node| unmet[node] == Some(0));
        Self {
            dependencies,
            on_failure,
            ready: ready.collect(),
            unmet,
            halted: false,
        }
    }

    pub fn start_next(&mut self) -> Option<usize> {
        let node = self.ready.pop_first().filter(|_| !self.halted)?;
        self.unmet[node] = None;
        Some(node)
    }

    /// Notes that a node has ended, and gives the nodes that are skipped because of it.
    pub fn end(&mut self, node: usize, succeeded: bool) -> Vec<usize> {
        match self.on_failure {
            OnNodeFailure::SkipDependents if !succeeded => return self.skip_after(node),
            OnNodeFailure::FailWorkflow if !succeeded => self.halted = true,
            _ => {}
        }
        for &next in &self.dependencies.after[node] {
            if let Some(unmet) = &mut self.unmet[next] {
                *unmet -= 1;
                self.ready.extend((*unmet == 0).then_some(next));
            }
        }
        Vec::new()
    }

    fn skip_after(&mut self, failed: usize) -> Vec<usize> {
        let (mut skipped, mut unvisited) = (Vec::new(), vec![failed]);
        while let Some(node) = unvisited.pop() {
            for &next in &self.dependencies.after[node] {
                if self.unmet[next].take().is_some() {
                    skipped.push(next);
                    unvisited.push(next);
                }
            }
        }
        skipped.sort_unstable();
        skipped
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    use super::*;

    const NODES: usize = 9;

    fn edges() -> impl Strategy<Value = Vec<(usize, usize)>> {
        prop::collection::vec((0..NODES, 0..NODES), 0..14)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_cycle_is_found_exactly_when_a_node_is_downstream_of_itself(edges in edges()) {
            let dependencies = Dependencies::new(NODES, edges);
            let loops = |node| dependencies.downstream(node).contains(&node);
            match dependencies.node_in_cycle() {
                Some(node) => prop_assert!(loops(node)),
                None => prop_assert!(!(0..NODES).any(loops)),
            }
        }

        #[test]
        fn nodes_start_as_soon_as_they_may_whatever_order_they_end_in(
            edges in edges(),
            fails in prop::collection::vec(prop::bool::weighted(0.2), NODES),
            picks in prop::collection::vec(any::<Index>(), NODES),
            policy in select(vec![OnNodeFailure::FailWorkflow, OnNodeFailure::SkipDependents, OnNodeFailure::Continue]),
        ) {
            use NodeStatus::*;
            let dependencies = Dependencies::new(NODES, edges.into_iter().filter(|(from, to)| from > to));
            let mut statuses = vec![Pending; NODES];
            let mut frontier = Frontier::new(&dependencies, &statuses, policy);
            let (mut running, mut picks) = (Vec::new(), picks.into_iter());
            loop {
                let halted = policy == OnNodeFailure::FailWorkflow && statuses.contains(&Failed);
                let has_ended = |&node: &usize| matches!(statuses[node], Completed | Failed);
                let due: Vec<_> = (0..NODES)
                    .filter(|&node| !halted && statuses[node] == Pending && dependencies.before(node).iter().all(has_ended))
                    .collect();
                prop_assert_eq!(&std::iter::from_fn(|| frontier.start_next()).collect::<Vec<_>>(), &due);
                due.iter().for_each(|&node| statuses[node] = Running);
                running.extend(due);
                if running.is_empty() {
                    prop_assert!(halted || !statuses.contains(&Pending));
                    break;
                }
                let node = running.remove(picks.next().unwrap().index(running.len()));
                statuses[node] = if fails[node] { Failed } else { Completed };
                let doomed: Vec<_> = dependencies.downstream(node).into_iter()
                    .filter(|&next| fails[node] && policy == OnNodeFailure::SkipDependents && statuses[next] == Pending)
                    .collect();
                prop_assert_eq!(&frontier.end(node, !fails[node]), &doomed);
                doomed.iter().for_each(|&node| statuses[node] = Skipped);
            }
        }
    }
}
