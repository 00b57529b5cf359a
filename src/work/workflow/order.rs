//! The dependencies between the nodes of a DAG, which are numbered by their index in the plan.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::protocol::workflow::Plan;

pub struct Dependencies {
    before: Vec<Vec<usize>>,
    after: Vec<Vec<usize>>,
}

impl Dependencies {
    pub fn of(plan: &Plan) -> Self {
        let indexes: HashMap<_, _> = plan.nodes().map(|node| &node.node_id).zip(0..).collect();
        let edges = plan.edges();
        let pairs = edges
            .iter()
            .filter_map(|edge| Some((*indexes.get(&edge.from)?, *indexes.get(&edge.to)?)));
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
        self.downstream_through(node, |_| true)
    }

    /// What can be reached from `node` by way of nodes that `pass`.
    pub fn downstream_through(&self, node: usize, pass: impl Fn(usize) -> bool) -> BTreeSet<usize> {
        let (mut found, mut unvisited) = (BTreeSet::new(), vec![node]);
        while let Some(next) = unvisited.pop() {
            unvisited.extend(
                self.after[next]
                    .iter()
                    .filter(|&&next| pass(next) && found.insert(next)),
            );
        }
        found
    }

    pub fn node_in_cycle(&self) -> Option<usize> {
        let mut unmet: Vec<_> = self.before.iter().map(Vec::len).collect();
        let mut ready = Vec::from_iter((0..unmet.len()).filter(|&node| unmet[node] == 0));
        while let Some(node) = ready.pop() {
            for &next in &self.after[node] {
                unmet[next] -= 1;
                ready.extend((unmet[next] == 0).then_some(next));
            }
        }
        // What is left is on a cycle or behind one, so a long enough walk upstream is on one.
        let is_stuck = |node: &usize| unmet[*node] > 0;
        let first = (0..unmet.len()).find(is_stuck);
        let upstream = |&node: &usize| self.before[node].iter().copied().find(is_stuck);
        std::iter::successors(first, upstream).nth(unmet.len())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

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
    }
}
