//! CUDA's state: contexts, memory and streams. It knows nothing of GL's.

mod action;
mod capture;
mod check;
mod context;
mod evidence;
mod graph;
mod graph_table;
mod implied;
mod memory;
mod nodes;
mod pitched;
mod reach;
mod scene;
mod signature;
mod state;
mod stream;
mod takers;

pub use crate::ids::{CudaContextId, StreamId};
pub(crate) use action::Action;
pub use action::{Doubt, SemaphoreStep, Touch};
pub(crate) use check::check;
pub use context::{Contexts, CudaContext, Device, Launch, is_kernel_fault, is_sticky};
pub(crate) use implied::Implied;
pub(crate) use memory::has_address_space;
pub use memory::{Allocator, Array, ImportKind, Memory, Region, address_room};
pub use nodes::GraphStep;
pub use pitched::Pitched;
pub(crate) use scene::CudaScene;
pub use state::Cuda;
pub use stream::Streams;
