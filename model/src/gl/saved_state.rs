//! What the attribute stacks hold.

use cugltrace_format::pixels::PixelStore;

use super::vertex_array::SavedArrays;
use crate::ids::ObjectId;

#[derive(Clone, Default)]
pub(super) struct Stacks {
    pub server: Vec<ServerState>,
    pub client: Vec<ClientState>,
}

/// A group is `None` if the mask left it out.
#[derive(Clone)]
pub(super) struct ServerState {
    pub textures: Option<Textures>,
    pub list_base: Option<u32>,
}

#[derive(Clone)]
pub(super) struct Textures {
    pub active_unit: u32,
    /// By target and unit.
    pub bound: Vec<((u32, u32), ObjectId)>,
}

/// As [`ServerState`].
#[derive(Clone)]
pub(super) struct ClientState {
    /// For packing and unpacking, each with its buffer.
    pub pixels: Option<[(PixelStore, Option<ObjectId>); 2]>,
    /// With the array buffer.
    pub arrays: Option<(SavedArrays, Option<ObjectId>)>,
}
