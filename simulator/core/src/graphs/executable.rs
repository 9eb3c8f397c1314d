//! Instantiating graphs, and changing what has been instantiated.

use cugltrace_format::names::cuda::*;

use super::{Graph, Graphs, Work};
use crate::status::{Status, require};

impl Graphs {
    pub(crate) fn instantiate(&mut self, graph: u64) -> Status<u64> {
        self.graph(graph)?.in_order()?;
        let executable = self.copy(graph)?;
        self.graph_mut(executable)?.is_executable = true;
        Ok(executable)
    }

    fn require_executable(&self, handle: u64) -> Status {
        require(self.graphs.get(&handle).is_some_and(|graph| graph.is_executable), ERROR_INVALID_VALUE)
    }

    /// The node of an executable graph that stands for a node of the graph that it was made from.
    fn instance(&self, executable: u64, node: u64) -> Status<u64> {
        self.require_executable(executable)?;
        self.node(node)?;
        self.find_copy(executable, node)
    }

    /// Gives an executable graph the parameters of a graph of the same shape.
    pub(crate) fn update(&mut self, executable: u64, graph: u64) -> Status {
        self.require_executable(executable)?;
        self.take_parameters(executable, graph)
    }

    /// Gives one node of an executable graph other work of the same kind.
    pub fn set_instance_work(&mut self, executable: u64, node: u64, work: Work) -> Status {
        let instance = self.instance(executable, node)?;
        match (self.work(instance, work.kind())?, work) {
            (&Work::Child(child), Work::Child(graph)) => {
                self.take_parameters(child, graph).or(Err(ERROR_INVALID_VALUE))
            }
            (_, work) => self.set_work(instance, work),
        }
    }

    fn take_parameters(&mut self, to: u64, from: u64) -> Status {
        self.graph(from)?;
        let mut changes = Vec::new();
        require(self.pair(to, from, &mut changes), ERROR_GRAPH_EXEC_UPDATE_FAILURE)?;
        changes.into_iter().try_for_each(|(node, work)| self.set_work(node, work))
    }

    /// Lists the work of `from` for each node of `to`, and says whether the two have one shape.
    fn pair(&self, to: u64, from: u64, changes: &mut Vec<(u64, Work)>) -> bool {
        let sorted_shape = |graph: &Graph| {
            let mut shape = graph.shape();
            shape.sort_unstable();
            (graph.nodes.len(), shape)
        };
        let (Some(to), Some(from)) = (self.graphs.get(&to), self.graphs.get(&from)) else { return false };
        sorted_shape(to) == sorted_shape(from)
            && to.nodes.iter().zip(&from.nodes).all(|(old, new)| {
                match (&self.nodes[old].work, &self.nodes[new].work) {
                    (Work::Child(to), Work::Child(from)) => self.pair(*to, *from, changes),
                    (was, work) => {
                        changes.push((*old, work.clone()));
                        was.kind() == work.kind()
                    }
                }
            })
    }

    /// Whether a node of an executable graph runs.
    pub fn is_enabled(&self, executable: u64, node: u64) -> Status<bool> {
        Ok(self.node(self.instance(executable, node)?)?.is_enabled)
    }

    pub(crate) fn enable(&mut self, executable: u64, node: u64, is_enabled: bool) -> Status {
        let node = self.node_mut(self.instance(executable, node)?)?;
        require(matches!(node.work, Work::Kernel(_) | Work::Copy(_) | Work::Fill(_)), ERROR_INVALID_VALUE)?;
        node.is_enabled = is_enabled;
        Ok(())
    }

    /// What a launch does, in order.
    pub(crate) fn launch(&self, executable: u64) -> Status<Vec<Work>> {
        self.require_executable(executable)?;
        self.flatten(executable)
    }

    fn flatten(&self, graph: u64) -> Status<Vec<Work>> {
        let mut all = Vec::new();
        for node in self.graphs.get(&graph).ok_or(ERROR_INVALID_VALUE)?.in_order()? {
            let node = self.node(node)?;
            match node.work {
                Work::Child(child) => all.extend(self.flatten(child)?),
                _ if node.is_enabled => all.push(node.work.clone()),
                _ => {}
            }
        }
        Ok(all)
    }
}
