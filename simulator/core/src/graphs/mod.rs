//! Graphs: their nodes and edges, what is instantiated from them, and the capture of streams into them.

mod calls;
mod capture;
mod executable;
mod work;

use cugltrace_format::graph::run_order;
use cugltrace_format::names::cuda::*;
use rustc_hash::FxHashMap;

pub use self::calls::read_nodes;
use self::capture::Capture;
pub use self::capture::CapturedStream;
pub use self::work::Work;
use crate::handles::Handles;
use crate::status::{Status, require};

/// A graph. An executable one is a copy that the program cannot edit.
#[derive(Clone, Default)]
pub struct Graph {
    /// The handles of its nodes, in the order of their making.
    pub nodes: Vec<u64>,
    /// Each node with one that depends on it.
    pub edges: Vec<[u64; 2]>,
    is_executable: bool,
}

/// A node of a graph.
#[derive(Clone)]
pub struct Node {
    /// Its graph.
    pub graph: u64,
    /// What it does.
    pub work: Work,
    /// The node that it is a copy of, or 0.
    original: u64,
    is_enabled: bool,
}

/// Every graph and node, by handle.
pub struct Graphs {
    graphs: FxHashMap<u64, Graph>,
    nodes: FxHashMap<u64, Node>,
    /// By the index of the call that began each.
    captures: FxHashMap<u64, Capture>,
    handles: Handles,
}

impl Default for Graphs {
    fn default() -> Self {
        let (graphs, nodes, captures) = Default::default();
        Self { graphs, nodes, captures, handles: Handles::for_graphs() }
    }
}

impl Graphs {
    /// Makes an empty graph.
    pub fn create(&mut self) -> u64 {
        let handle = self.handles.make();
        self.graphs.insert(handle, Graph::default());
        handle
    }

    /// The graph with this handle, which must not be an executable one.
    pub fn graph(&self, handle: u64) -> Status<&Graph> {
        self.graphs.get(&handle).filter(|graph| !graph.is_executable).ok_or(ERROR_INVALID_VALUE)
    }

    /// The node with this handle.
    pub fn node(&self, handle: u64) -> Status<&Node> {
        self.nodes.get(&handle).ok_or(ERROR_INVALID_VALUE)
    }

    /// What a node does, which must be of this kind.
    pub fn work(&self, node: u64, kind: u32) -> Status<&Work> {
        Some(&self.node(node)?.work).filter(|work| work.kind() == kind).ok_or(ERROR_INVALID_VALUE)
    }

    fn graph_mut(&mut self, handle: u64) -> Status<&mut Graph> {
        self.graphs.get_mut(&handle).ok_or(ERROR_INVALID_VALUE)
    }

    fn node_mut(&mut self, handle: u64) -> Status<&mut Node> {
        self.nodes.get_mut(&handle).ok_or(ERROR_INVALID_VALUE)
    }

    fn require_nodes_of(&self, graph: u64, nodes: &[u64]) -> Status {
        self.graph(graph)?;
        nodes.iter().try_for_each(|&node| require(self.node(node)?.graph == graph, ERROR_INVALID_VALUE))
    }

    /// Adds a node. A child graph is copied into it.
    pub fn add_node(&mut self, graph: u64, dependencies: &[u64], work: Work) -> Status<u64> {
        self.require_nodes_of(graph, dependencies)?;
        let node = self.insert_node(graph, work, 0)?;
        self.graph_mut(graph)?.edges.extend(dependencies.iter().map(|&dependency| [dependency, node]));
        Ok(node)
    }

    fn insert_node(&mut self, graph: u64, work: Work, original: u64) -> Status<u64> {
        let (work, handle) = (self.with_own_child(work)?, self.handles.make());
        self.nodes.insert(handle, Node { graph, work, original, is_enabled: true });
        self.graph_mut(graph)?.nodes.push(handle);
        Ok(handle)
    }

    fn with_own_child(&mut self, work: Work) -> Status<Work> {
        Ok(if let Work::Child(child) = work { Work::Child(self.copy(child)?) } else { work })
    }

    /// Gives a node other work of the same kind.
    pub fn set_work(&mut self, node: u64, work: Work) -> Status {
        self.work(node, work.kind())?;
        let work = self.with_own_child(work)?;
        if let Work::Child(child) = std::mem::replace(&mut self.node_mut(node)?.work, work) {
            self.remove(child);
        }
        Ok(())
    }

    /// Adds dependencies that the graph lacks.
    pub fn add_edges(&mut self, graph: u64, edges: &[[u64; 2]]) -> Status {
        self.require_nodes_of(graph, edges.as_flattened())?;
        let known = &mut self.graph_mut(graph)?.edges;
        require(!edges.iter().any(|edge| known.contains(edge)), ERROR_INVALID_VALUE)?;
        known.extend(edges);
        Ok(())
    }

    /// Removes dependencies that the graph has.
    pub fn remove_edges(&mut self, graph: u64, edges: &[[u64; 2]]) -> Status {
        let known = &self.graph(graph)?.edges;
        require(edges.iter().all(|edge| known.contains(edge)), ERROR_INVALID_VALUE)?;
        self.graph_mut(graph)?.edges.retain(|edge| !edges.contains(edge));
        Ok(())
    }

    /// Removes a node with its edges.
    pub fn destroy_node(&mut self, node: u64) -> Status {
        let graph = self.graph_mut(self.node(node)?.graph)?;
        graph.nodes.retain(|&other| other != node);
        graph.edges.retain(|edge| !edge.contains(&node));
        self.remove_node(node);
        Ok(())
    }

    /// Makes a copy of a graph, with nodes of its own.
    pub fn copy(&mut self, original: u64) -> Status<u64> {
        let Graph { nodes, edges, .. } = self.graph(original)?.clone();
        let (copy, mut twins) = (self.create(), FxHashMap::default());
        for node in nodes {
            twins.insert(node, self.insert_node(copy, self.node(node)?.work.clone(), node)?);
        }
        self.graph_mut(copy)?.edges = edges.iter().map(|edge| edge.map(|end| twins[&end])).collect();
        Ok(copy)
    }

    /// The node of `copy`, or of a child of it, that was copied from `original`.
    pub fn find_copy(&self, copy: u64, original: u64) -> Status<u64> {
        let found =
            self.graphs.get(&copy).into_iter().flat_map(|graph| &graph.nodes).find_map(|handle| match &self
                .nodes[handle]
            {
                node if node.original == original => Some(*handle),
                Node { work: Work::Child(child), .. } => self.find_copy(*child, original).ok(),
                _ => None,
            });
        found.ok_or(ERROR_INVALID_VALUE)
    }

    fn destroy(&mut self, graph: u64, is_executable: bool) -> Status {
        require(self.graph_mut(graph)?.is_executable == is_executable, ERROR_INVALID_VALUE)?;
        self.remove(graph);
        Ok(())
    }

    fn remove(&mut self, graph: u64) {
        for node in self.graphs.remove(&graph).unwrap_or_default().nodes {
            self.remove_node(node);
        }
    }

    fn remove_node(&mut self, node: u64) {
        if let Some(Node { work: Work::Child(child), .. }) = self.nodes.remove(&node) {
            self.remove(child);
        }
    }
}

impl Graph {
    /// Its edges, by the positions of their nodes.
    fn shape(&self) -> Vec<[usize; 2]> {
        let positions: FxHashMap<_, _> = self.nodes.iter().zip(0..).collect();
        self.edges.iter().map(|edge| edge.map(|end| positions[&end])).collect()
    }

    /// Its nodes, each after those that it depends on. That fails if they form a cycle.
    fn in_order(&self) -> Status<Vec<u64>> {
        let order = run_order(self.nodes.len(), &self.shape(), |_| 0);
        require(order.len() == self.nodes.len(), ERROR_INVALID_VALUE)?;
        Ok(order.into_iter().map(|position| self.nodes[position]).collect())
    }
}
