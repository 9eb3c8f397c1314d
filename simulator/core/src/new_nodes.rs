//! The nodes whose making takes more of the driver than their graph.

use std::sync::Arc;

use cugltrace_capture::Memory;
use cugltrace_format::names::cuda::{
    ERROR_INVALID_VALUE, GRAPH_NODE_TYPE_CONDITIONAL, GRAPH_NODE_TYPE_MEM_ALLOC,
};

use crate::graphs::Work;
use crate::simulator::Simulator;
use crate::status::Status;

impl Simulator {
    /// As [`Work::read`], for a new node. One that allocates gets its memory at once, and one that is conditional
    /// gets its bodies; the program is told of those in its structure.
    ///
    /// # Safety
    /// For those two kinds, `given` must be the address of such a structure.
    pub unsafe fn new_work(&mut self, kind: u32, given: u64, memory: Memory) -> Status<Work> {
        /// `CUDA_MEM_ALLOC_NODE_PARAMS`
        #[repr(C)]
        struct Allocation {
            /// A `CUmemPoolProps`: two words, and 72 bytes of other fields.
            properties: [usize; 2 + 72 / size_of::<usize>()],
            access: [usize; 2],
            bytes: usize,
            pointer: usize,
        }
        /// `CUDA_CONDITIONAL_NODE_PARAMS`
        #[repr(C)]
        struct Conditional {
            handle: u64,
            kind: u32,
            count: u32,
            bodies: *const usize,
        }
        if kind == GRAPH_NODE_TYPE_MEM_ALLOC {
            // SAFETY: the caller vouches for the structure.
            let allocation = unsafe { (given as *mut Allocation).as_mut() }.ok_or(ERROR_INVALID_VALUE)?;
            allocation.pointer = self.allocate(allocation.bytes as u64)? as usize;
            Ok(Work::Inert(kind))
        } else if kind == GRAPH_NODE_TYPE_CONDITIONAL {
            // SAFETY: as above.
            let conditional = unsafe { (given as *mut Conditional).as_mut() }.ok_or(ERROR_INVALID_VALUE)?;
            let bodies: Arc<[_]> =
                (0..conditional.count).map(|_| self.device.graphs.create() as usize).collect();
            conditional.bodies = bodies.as_ptr();
            Ok(Work::Conditional(bodies))
        } else {
            Work::read(kind, given, &self.device.code, memory)
        }
    }
}
