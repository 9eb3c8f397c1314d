//! What a node does.

use std::sync::Arc;

use cugltrace_capture::{KernelNode, Memory, NodeParameters};
use cugltrace_format::Scalar;
use cugltrace_format::geometry::ByteRegion;
use cugltrace_format::graph::Fill;
use cugltrace_format::names::cuda::*;
use cugltrace_format::op::StridedCopy;
use cugltrace_format::table::layouts::{COPY_3D, FILL_NODE, HOST_NODE, KERNEL_NODE, SEMAPHORE_STEP};

use crate::code::Code;
use crate::host_function::HostFunction;
use crate::status::{Status, not_simulated};

/// What a node does.
#[derive(Clone)]
pub enum Work {
    /// It has a kernel, which is not run.
    Kernel(Arc<Kernel>),
    /// It copies memory.
    Copy(Box<StridedCopy>),
    /// It fills memory.
    Fill(Fill),
    /// It writes each of these values. It never waits for one.
    Values(Vec<(ByteRegion, u64)>),
    /// It calls a function of the program's.
    Host(HostFunction),
    /// It runs this graph.
    Child(u64),
    /// It waits for this event.
    WaitEvent(u64),
    /// It records this event.
    RecordEvent(u64),
    /// It signals or waits for external semaphores.
    Semaphores(Arc<SemaphoreNode>),
    /// It has these bodies. Kernels would choose among them, so none is run.
    Conditional(Arc<[usize]>),
    /// It has nothing to do here, and is of this kind.
    Inert(u32),
}

/// A kernel with its own copy of its parameters.
pub struct Kernel {
    /// What the program is told of it. Its `parameters` point to `_list`.
    pub node: KernelNode,
    /// Points into `_values`.
    _list: Vec<usize>,
    _values: Vec<Vec<u8>>,
}

impl Kernel {
    /// Unreadable code does not say how long a list of parameters is, so the copy then has none.
    fn new(given: KernelNode, code: &Code, memory: Memory) -> Status<Self> {
        code.check_launch(
            given.kernel,
            [given.grid, given.block],
            given.parameters != 0 || given.extra != 0,
        )?;
        let known = code.kernel(given.kernel)?.parameters.as_deref();
        let layout: Vec<_> =
            known.unwrap_or_default().iter().map(|bytes| (bytes.start, bytes.end - bytes.start)).collect();
        let values =
            cugltrace_capture::kernel_parameters(memory, given.parameters, given.extra, Some(&layout));
        let values: Vec<_> = values.ok_or(ERROR_INVALID_VALUE)?.into_iter().map(<[u8]>::to_vec).collect();
        let list: Vec<_> = values.iter().map(|value| value.as_ptr() as usize).chain([0]).collect();
        let parameters = if known.is_some_and(<[_]>::is_empty) { 0 } else { list.as_ptr() as u64 };
        let node = KernelNode { parameters, extra: 0, ..given };
        Ok(Self { node, _list: list, _values: values })
    }
}

/// A node's semaphores, in the lists that the program is given when it asks for them.
pub struct SemaphoreNode {
    /// Its `CUgraphNodeType`.
    pub kind: u32,
    handles: Vec<usize>,
    /// A [`SEMAPHORE_STEP`] for each, which starts with the value.
    steps: Vec<[u64; SEMAPHORE_STEP.size / 8]>,
}

impl SemaphoreNode {
    /// Each semaphore with its value.
    pub(crate) fn steps(&self) -> impl Iterator<Item = (u64, u64)> {
        self.handles.iter().zip(&self.steps).map(|(&handle, step)| (handle as u64, step[0]))
    }
}

impl Work {
    /// The work of a node of this kind, with each semaphore and its value.
    pub(crate) fn semaphores(kind: u32, pairs: impl Iterator<Item = [u64; 2]>) -> Self {
        let step = |value| std::array::from_fn(|at| if at == 0 { value } else { 0 });
        let (handles, steps) = pairs.map(|[handle, value]| (handle as usize, step(value))).unzip();
        Self::Semaphores(Arc::new(SemaphoreNode { kind, handles, steps }))
    }

    /// The work of a launch.
    pub(crate) fn kernel(given: KernelNode, code: &Code, memory: Memory) -> Status<Self> {
        Ok(Self::Kernel(Arc::new(Kernel::new(given, code, memory)?)))
    }

    /// From what the functions for one kind of node are `given`: a graph, an event, or a structure's address.
    pub fn read(kind: u32, given: u64, code: &Code, memory: Memory) -> Status<Self> {
        Ok(match NodeParameters::read(memory, kind, given).ok_or(ERROR_INVALID_VALUE)? {
            NodeParameters::Kernel(kernel) => Self::kernel(kernel, code, memory)?,
            NodeParameters::Copy(copy) => Self::Copy(copy),
            NodeParameters::Fill(fill) if matches!(fill.value_bytes, 1 | 2 | 4) => Self::Fill(fill),
            NodeParameters::Fill(_) | NodeParameters::Host([0, _]) | NodeParameters::Event(0) => {
                return Err(ERROR_INVALID_VALUE);
            }
            NodeParameters::Host([function, data]) => {
                Self::Host(HostFunction { function, data, stream: None })
            }
            NodeParameters::Child(graph) => Self::Child(graph),
            NodeParameters::Event(event) if kind == GRAPH_NODE_TYPE_WAIT_EVENT => Self::WaitEvent(event),
            NodeParameters::Event(event) => Self::RecordEvent(event),
            NodeParameters::Other if matches!(kind, GRAPH_NODE_TYPE_EMPTY | GRAPH_NODE_TYPE_MEM_FREE) => {
                Self::Inert(kind)
            }
            NodeParameters::Semaphores(pairs) => Self::semaphores(kind, pairs.into_iter()),
            NodeParameters::Other => {
                return Err(not_simulated(&GRAPH_NODE_TYPES.spell(kind)));
            }
        })
    }

    /// Its `CUgraphNodeType`.
    pub fn kind(&self) -> u32 {
        match self {
            Self::Kernel(_) => GRAPH_NODE_TYPE_KERNEL,
            Self::Copy(_) => GRAPH_NODE_TYPE_MEMCPY,
            Self::Fill(_) => GRAPH_NODE_TYPE_MEMSET,
            Self::Values(_) => GRAPH_NODE_TYPE_BATCH_MEM_OP,
            Self::Host(_) => GRAPH_NODE_TYPE_HOST,
            Self::Child(_) => GRAPH_NODE_TYPE_GRAPH,
            Self::WaitEvent(_) => GRAPH_NODE_TYPE_WAIT_EVENT,
            Self::RecordEvent(_) => GRAPH_NODE_TYPE_EVENT_RECORD,
            Self::Conditional(_) => GRAPH_NODE_TYPE_CONDITIONAL,
            Self::Semaphores(node) => node.kind,
            Self::Inert(kind) => *kind,
        }
    }

    /// The structure that its kind of node is made from, or else its graph or event.
    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Kernel(kernel) => KERNEL_NODE.pack(&kernel.node.to_fields()),
            Self::Copy(copy) => COPY_3D.pack(&copy.to_fields(&COPY_3D)),
            Self::Fill(fill) => FILL_NODE.pack(&fill.to_fields()),
            Self::Host(call) => HOST_NODE.pack(&[call.function, call.data]),
            Self::Child(handle) | Self::WaitEvent(handle) | Self::RecordEvent(handle) => {
                handle.to_le_bytes()[..Scalar::Opaque.size()].to_vec()
            }
            Self::Semaphores(node) => {
                let lists =
                    [node.handles.as_ptr() as usize, node.steps.as_ptr() as usize].map(usize::to_ne_bytes);
                [lists.as_flattened(), &(node.handles.len() as u32).to_ne_bytes()].concat()
            }
            Self::Values(_) | Self::Conditional(_) | Self::Inert(_) => Vec::new(),
        }
    }
}
