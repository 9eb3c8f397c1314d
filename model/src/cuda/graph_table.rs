//! What is kept of a process's graphs.

use std::sync::{Arc, OnceLock};

use cugltrace_format::Call;
use rustc_hash::FxHashMap;

use super::nodes::{GraphStep, Nodes};
use crate::ids::ResourceId;

/// A process's graphs, by handle. Nothing is known of one that is missing.
#[derive(Clone, Default)]
pub(super) struct Graphs {
    pub captured: FxHashMap<u64, Arc<[GraphStep]>>,
    pub executables: FxHashMap<u64, Executable>,
    /// The latest graph to be captured, and the call that ended that, until it is instantiated.
    pub unused: Option<(u64, u64)>,
    /// The latest call to end a capture that was still unused when the next one ended.
    pub last_unused: u64,
    /// The objects that descriptions have added since this was last taken. One call can add any number.
    pub growth: usize,
}

#[derive(Clone)]
pub(super) enum Executable {
    /// The trace describes its nodes and has its updates. Its steps are worked out at the next launch.
    Described { nodes: Nodes, steps: OnceLock<Vec<GraphStep>> },
    /// The trace has only the capture that it came from, as in format 1.0.
    Captured {
        steps: Arc<[GraphStep]>,
        instantiated: u64,
        /// The resource whose pointer the program had last got by then.
        latest_pointer: Option<ResourceId>,
    },
}

impl Graphs {
    /// Changes an executable graph's nodes. If those are not known, nothing is from now on.
    pub fn change(&mut self, executable: u64, change: impl FnOnce(&mut Nodes)) {
        if let Some(Executable::Described { nodes, steps }) = self.executables.get_mut(&executable) {
            change(nodes);
            steps.take();
        } else {
            self.executables.remove(&executable);
        }
    }

    pub fn add_captured(&mut self, graph: u64, steps: Vec<GraphStep>, call: &Call) {
        self.captured.insert(graph, steps.into());
        if let Some((_, ended)) = self.unused.replace((graph, call.index)) {
            self.last_unused = ended;
        }
    }

    pub fn size(&self) -> usize {
        let size = |executable: &Executable| match executable {
            Executable::Described { nodes, .. } => 1 + nodes.size(),
            Executable::Captured { steps, .. } => 1 + steps.len() / Arc::strong_count(steps),
        };
        let captured = self.captured.values().map(|steps| 1 + steps.len());
        self.executables.values().map(size).chain(captured).sum()
    }
}
